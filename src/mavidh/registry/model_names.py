"""Which registered model is meant when none is named."""

from mavidh.errors import MavidhError
from mavidh.project import local_database
from mavidh.registry.versions import pipeline_models

DEFAULT_NAME = "mavidh"


def model_names() -> list[str]:
    """Asking makes no store where there is none."""
    database = local_database()
    return [] if database and not database.is_file() else sorted(pipeline_models())


def choose_model(name: str | None = None) -> str:
    """`name`, or else the only model in the registry, or else the default one."""
    names = model_names()
    name = name or (names[0] if len(names) == 1 else DEFAULT_NAME)
    if name not in names:
        advice = f"choose {' or '.join(names)}" if names else "`mavidh run` makes one"
        raise MavidhError(f"No model {name} is registered: {advice}.")
    return name
