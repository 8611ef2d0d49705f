-- Everyone who sweeps has this password, so it must not open MLflow's database.
\getenv password OPTUNA_DB_PASSWORD
CREATE ROLE optuna LOGIN PASSWORD :'password';
CREATE DATABASE optuna OWNER optuna;
REVOKE CONNECT ON DATABASE mlflow FROM PUBLIC;
