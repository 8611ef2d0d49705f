import pytest, boto3

pytestmark = pytest.mark.team


def test_up(team):
    for key, secret in (("mlflow", "MLFLOW_S3_SECRET"), ("dvc", "DVC_S3_SECRET")):
        c = boto3.client(
            "s3",
            endpoint_url=team.url(8333),
            aws_access_key_id=key,
            aws_secret_access_key=team.secrets[secret],
            region_name="us-east-1",
        )
        for b in ("mlflow", "dvc"):
            for f in (
                lambda: c.list_objects_v2(Bucket=b),
                lambda: c.put_object(Bucket=b, Key="a", Body=b"x"),
            ):
                try:
                    f()
                    print(key, b, "ok")
                except Exception as e:
                    print(key, b, e)
