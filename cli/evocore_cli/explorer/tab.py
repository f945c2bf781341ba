"""One open page: takes its requests, and answers with plots and words."""

import json
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, cast

from bokeh.core.properties import String
from bokeh.document import Document
from bokeh.events import ConnectionLost, DocumentReady
from bokeh.model import DataModel
from bokeh.models import CustomJS
from pydantic import BaseModel, ValidationError

import evocore
from evocore.metrics import CAUSES, HEADLINE
from evocore_cli.explorer import export, plots, words
from evocore_cli.explorer.choices import PageState, blamed, plan_run, plan_sweep
from evocore_cli.explorer.menu import Menu
from evocore_cli.explorer.running import Simulated, Superseded, simulate


class PageLink(DataModel):
    """The JSON that goes to and from page.js."""

    request = String("")
    reply = String("")


class Tab:
    def __init__(self, document: Document, menu: Menu) -> None:
        self._document, self._menu = document, menu
        self._thread = ThreadPoolExecutor(1, "evocore-explorer")
        self._newest: PageState | None = None
        self._kept: dict[str, tuple[BaseModel, Simulated]] = {}
        """The last runs of each role, with the choice that they answer."""
        self.shown: dict[str, Simulated] = {}

        self._trajectories = {name: plots.TrajectoryPlot(name) for name in (*menu.panels, "other")}
        self._causes, self._pool = plots.CausesPlot(), plots.PoolPlot()
        self._sweep, self._link = plots.SweepPlot(), PageLink(name="link")
        curves = [trajectory.plot for trajectory in self._trajectories.values()]
        for root in (*curves, self._causes.plot, self._pool.plot, self._sweep.plot, self._link):
            document.add_root(root)
        self._link.on_change("request", self._receive)
        document.config.update(reconnect_session=False, notify_connection_status=False)
        document.js_on_event(
            DocumentReady, CustomJS(args={"link": self._link}, code="connect(link)")
        )
        document.js_on_event(ConnectionLost, CustomJS(code="disconnect()"))

    def close(self) -> None:
        self._newest = None
        self._thread.shutdown(wait=False)

    def _receive(self, attr: str, old: str, new: str) -> None:
        try:
            self._newest = PageState.model_validate_json(new)
        except ValidationError:
            self._reply({"kind": "unreadable"})
        else:
            self._thread.submit(self._answer, self._newest)

    def _reply(self, facts: dict[str, Any]) -> None:
        self._link.reply = json.dumps(facts)  # type: ignore[assignment]

    def _later(self, step: Callable[..., None], *arguments: Any) -> None:
        """Run a step on the server's thread, which alone may touch the document."""
        self._document.add_next_tick_callback(partial(step, *arguments))

    def _answer(self, state: PageState) -> None:
        """Simulate a request, on the tab's own thread so that the server never waits."""
        if state is not self._newest:
            return
        role = "pinned"
        try:
            # A newly pinned setting is the one that was current, and must be found before it goes.
            pinned = self._simulated(state, role) if state.pinned else None
            current = self._simulated(state, role := "current")
            self._later(self._show, state, current, pinned)
            if state.sweep and state is self._newest:
                self._later(self._show_sweep, state, self._simulated(state, role := "sweep"))
        except Superseded:
            pass
        except (evocore.InputError, evocore.JobError) as error:
            self._refuse(state, role, str(error), getattr(error, "parameters", ()))
        except Exception:
            logging.getLogger(__name__).exception("This setting failed.")
            self._refuse(state, role, "This setting failed. The terminal has the details.")

    def _simulated(self, state: PageState, role: str) -> Simulated:
        choice = getattr(state, role)
        found = next(
            (simulated for asked, simulated in self._kept.values() if asked == choice), None
        )
        if found is None:
            planned = (plan_sweep if role == "sweep" else plan_run)(self._menu, choice)
            found = simulate(planned, self._menu.threads, partial(self._progress, state, role))
        self._kept[role] = choice, found
        return found

    def _progress(self, state: PageState, role: str, share: float) -> None:
        """Report progress, or stop work that the page no longer wants.

        A sweep also stops when the current or the pinned setting changes.
        """
        newest, context = self._newest, cast(Any, self._document.session_context)
        if newest is None or not context.session.connection_count:
            raise Superseded
        compared = ("sweep", "current", "pinned") if role == "sweep" else (role,)
        if any(getattr(state, name) != getattr(newest, name) for name in compared):
            raise Superseded
        facts = {"serial": newest.serial, "role": role, "share": share}
        self._later(self._reply, {"kind": "progress", **facts})

    def _refuse(
        self, state: PageState, role: str, message: str, parameters: Sequence[str] = ()
    ) -> None:
        key = blamed(self._menu, state.current, parameters) if role == "current" else ""
        facts = {"serial": state.serial, "role": role, "key": key, "message": message}
        self._later(self._reply, {"kind": "refused", **facts})

    def _show(self, state: PageState, current: Simulated, pinned: Simulated | None) -> None:
        experiment = current.result.experiment
        others = [name for name in _measured(experiment) if not experiment.metric(name).per_run]
        metrics = {name: metric.name for name, metric in self._menu.panels.items()}
        others = [name for name in others if name not in metrics.values()]
        hides = any("hidden_share" in shown.result.headline for shown in (current, pinned) if shown)
        usual = "hidden_share" if hides else "lineages"
        metrics["other"] = state.other if state.other in others else usual
        caused = state.causes if state.causes in HEADLINE else HEADLINE[0]
        for name, metric in metrics.items():
            self._trajectories[name].show(current, pinned, metric)
        self._causes.show(current, pinned, caused)
        assert current.result.pool is not None
        clusters = self._pool.show(current.result.pool)
        self.shown["current"] = current
        texts = {
            "story": words.story(current),
            "command": export.command(current.planned),
            "toml": export.toml(current.planned),
            "use-toml": export.on_files(current.planned, "run", "--config", "setting.toml"),
            "use-both": export.on_files(current.planned, "compare", "pinned.toml", "setting.toml"),
            "other-help": experiment.metric(metrics["other"]).help,
            "held-out": words.final(current, "holdout_fitness"),
            **{f"{name}-final": words.final(current, key) for name, key in metrics.items()},
            **{f"{name}-pinned": words.final(pinned, key) for name, key in metrics.items()},
            **{f"by-{cause}": text for cause, text in words.causes(current, caused).items()},
        }
        self._reply(
            {
                "kind": "shown",
                "serial": state.serial,
                "texts": texts,
                "idle": current.planned.idle,
                "clusters": clusters,
                "others": [(name, experiment.metric(name).label) for name in others],
                "other": metrics["other"],
                "state": state.model_dump(),
                "pinned_toml": export.toml(pinned.planned) if pinned else "",
            }
        )

    def _show_sweep(self, state: PageState, sweep: Simulated) -> None:
        experiment = sweep.result.experiment
        metric = state.swept if state.swept in experiment.metrics else HEADLINE[0]
        self._sweep.show(sweep, metric)
        self.shown["sweep"] = sweep
        (key,) = experiment.varying
        texts = {
            "sweep-command": export.command(sweep.planned),
            "sweep-axis": self._menu.specs[key].label,
        }
        labels = [(name, experiment.metric(name).label) for name in _measured(experiment)]
        facts = {"serial": state.serial, "texts": texts, "metrics": labels, "metric": metric}
        self._reply({"kind": "swept", **facts})


def _measured(experiment: evocore.Experiment) -> list[str]:
    """List the metrics, without the causes of change."""
    terms = {f"{name}_by_{cause}" for name in HEADLINE for cause in CAUSES}
    return [name for name in experiment.metrics if name not in terms]
