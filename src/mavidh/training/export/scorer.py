"""A fitted scorer as an ONNX graph."""

from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.exceptions import MissingConverter, MissingShapeCalculator
from sklearn.pipeline import Pipeline

from mavidh.errors import MavidhError


def scorer_graph(scorer: Pipeline) -> bytes:
    """Takes rows of `findings`; its last output is each row's two class probabilities."""
    if hasattr(scorer[-1], "graph"):  # a classifier that is not scikit-learn's exports itself
        return scorer[-1].graph(scorer[0].mean_, scorer[0].scale_)
    inputs = [("findings", FloatTensorType([None, scorer.n_features_in_]))]
    try:
        graph = convert_sklearn(scorer, "scorer", inputs, options={id(scorer[-1]): {"zipmap": False}})
    except (MissingConverter, MissingShapeCalculator) as error:
        raise MavidhError(
            f"skl2onnx cannot export {type(scorer[-1]).__name__}, so it cannot be served."
        ) from error
    return graph.SerializeToString()
