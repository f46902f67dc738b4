"""Terms of a Dask block, as a Dask array that the workers compute chunk by chunk."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FormulaError
from .block import Block
from .coding import Product, dense_matrix
from .evaluate import Evaluator, Inputs
from .functions import FUNCTIONS
from .syntax import Node
from .variables import functions_in, learns, leaves


def is_lazy_product(parts: Product, evaluator: Evaluator) -> bool:
    blocks = (evaluator.values[v.value] for part in parts for v in leaves(part.node))
    return any(isinstance(block, Block) and block.lazy for block in blocks)


def lazy_matrix(products: list[Product], evaluator: Evaluator) -> Any:
    """A Dask array. Terms of single columns, such as factors, are computed here."""
    import dask.array as da

    pieces = []
    for parts in products:
        node = parts[0].node
        if not is_lazy_product(parts, evaluator):
            pieces.append(dense_matrix([parts], evaluator, False))
        elif len(parts) == len(leaves(node)) == 1 and not learns(node):
            pieces.append(_lazy_term(node, evaluator))
        else:
            raise FormulaError(
                "A block joined with another column or learnt from, as in .:sex, "
                "I(. / total) or msc(.), is not available for Dask data. Compute those "
                "columns in Dask first."
            )
    return da.concatenate(pieces, axis=1)


def _lazy_term(node: Node, evaluator: Evaluator) -> Any:
    """A block, or a function of it, which one pass checks now."""
    key = leaves(node)[0].value
    x = evaluator.values[key].dask(evaluator.rows)
    if not node.args or not len(evaluator.rows):
        return x
    along_rows = any(FUNCTIONS[name].takes == "block" for name in functions_in(node))
    if along_rows and x.numblocks[1] > 1:
        x = x.rechunk({0: "auto", 1: -1})
    term = x.map_blocks(partial(_compute_chunk, node), meta=np.empty((0, 0)))
    failed = np.isinf(term).any(axis=1).compute()
    if failed.any() and evaluator.strict:  # redo a row here, for the usual message
        at = failed.argmax(keepdims=True)
        row, label = Block.of(x[at].compute()), evaluator.index[evaluator.rows[at]]
        Evaluator(evaluator.inputs, {key: row}, label, np.arange(1)).numbers(node)
    evaluator.failed |= failed
    return term


def _compute_chunk(node: Node, chunk: np.ndarray) -> np.ndarray:
    """The term on these cells, infinite in the rows that break it."""
    key, (height, width) = leaves(node)[0].value, chunk.shape
    inputs = Inputs({key: pd.RangeIndex(width)}, [], {})
    rows = np.arange(height)
    evaluator = Evaluator(
        inputs, {key: Block.of(chunk)}, pd.RangeIndex(height), rows, strict=False
    )
    values = evaluator.numbers(node)
    values[evaluator.failed] = np.inf
    return values
