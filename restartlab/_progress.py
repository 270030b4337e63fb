"""The progress bar of a run."""

import math

from restartlab._extras import require
from restartlab.attempt import Attempt
from restartlab.budget import Budget


class RunBar:
    """Shows the share of the budget that is spent, and the best loss."""

    def __init__(self, budget: Budget) -> None:
        units = ("steps", "evaluations", "seconds")
        self._unit = next((unit for unit in units if getattr(budget, unit)), "steps")
        self._bar = require("tqdm.auto", "progress").tqdm(
            total=getattr(budget, self._unit), unit=f" {self._unit}", unit_scale=True
        )
        self._loss = math.inf

    def show(self, attempt: Attempt) -> None:
        if attempt.loss < self._loss:
            self._loss = attempt.loss
            self._bar.set_postfix_str(f"best loss {attempt.loss:.4g}", refresh=False)
        spent = getattr(attempt.cost, self._unit)
        self._bar.update(min(spent, (self._bar.total or math.inf) - self._bar.n))

    def close(self) -> None:
        self._bar.close()
