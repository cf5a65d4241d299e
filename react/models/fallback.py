"""Try models in order until one replies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from react.errors import ContextOverflow, ModelError, OutOfTime
from react.models.base import Chunk, Model, Piece, Reply, Restart


@dataclass(slots=True)
class Attempts:
    """The record of one call's way down the list of models."""

    primary: Model
    failures: list[ModelError | OutOfTime] = field(default_factory=list)
    shown: bool = False

    @contextmanager
    def next(self) -> Iterator[list[Restart]]:
        """Gives what must be yielded before this model's reply, and keeps its failure."""
        restart, self.shown = [Restart()] * self.shown, False
        try:
            yield restart
        except ContextOverflow:
            raise  # the engine shortens the prompt
        except (ModelError, OutOfTime) as error:
            self.failures.append(error)

    def passing(self, item: Piece, model: Model) -> Piece:
        self.shown = isinstance(item, Chunk)
        if model is self.primary or not isinstance(item, Reply):
            return item
        usage = item.usage
        if usage and usage.cost is None and model.prices:
            usage = replace(usage, cost=model.prices.cost(usage))
        return replace(item, model=item.model or model.name, usage=usage)

    def error(self) -> ModelError | OutOfTime:
        if len(self.failures) == 1 or isinstance(self.failures[-1], OutOfTime):
            return self.failures[-1]
        return ModelError("Every model failed. " + " | ".join(map(str, self.failures)))
