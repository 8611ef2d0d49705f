"""One thin function a stage, from a Hydra config to the layers below."""
