"""A loaded `redteam.yaml`."""

import copy
import json
import os
import random
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from eval_ai_redteam._user_files.text import read_text
from eval_ai_redteam._util import checks
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.config._fingerprint import as_written, fingerprint
from eval_ai_redteam.config._layout import FILE, PLAN, TEAMER
from eval_ai_redteam.config._models import build_model
from eval_ai_redteam.config._nodes import Source
from eval_ai_redteam.config._parsing import MOST_BYTES, parse
from eval_ai_redteam.config._sections import Settings
from eval_ai_redteam.config._targets import Connector, check_names
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.engine._teamer import RedTeamer, Targets
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.policy._credentials import credentials_of
from eval_ai_redteam.policy._values import read_values
from eval_ai_redteam.runs._records import Gate
from eval_ai_redteam.types import Usage

_ROLES = ("attacker", "judge")


def load_config(path: str | os.PathLike[str], *, need_campaign: bool = True) -> "Campaign":
    """Check all of a file, and send nothing. A mistake is a `ConfigError`: "file:line: cause".

    Without `need_campaign`, the file may lack a target or anything to test.
    """
    source = Source(Path(path))
    campaign = Campaign(FILE.read(parse(source, read_text(source.path, MOST_BYTES)), ""))
    if need_campaign:
        campaign.plan()
    return campaign


class Campaign:
    def __init__(self, file: Settings) -> None:
        self._file = file
        self.path = file.node.source.path
        self._connectors = self._build_connectors()
        self.target_names = list(self._connectors)
        self._models = {role: build_model(file[role]) for role in _ROLES if file.get(role)}
        self._policy = self._policy_options()
        self.teamer = self._build_teamer()
        self._check_prices()
        framework = file.get("framework")
        self.framework_name: str | None = framework.name if framework else None
        self.attacks: list[BaseAttack] = (
            framework.attacks if framework else file.get("attacks") or []
        )
        gate: Gate = file.get("gate") or Gate()
        self.gate = gate.model_copy(update={"waivers": file.get("waivers", [])})

    def plan(self) -> Plan:
        """The same jobs on each call, and in each process."""
        return copy.copy(self._plan)

    def connect(self, name: str) -> AbstractAsyncContextManager[Targets]:
        """What `RedTeamer.run` takes as its target: a mapping by user, if there are users."""
        self._need_a_target()
        name = checks.one_of("target", name, self._connectors)
        return self._connectors[name].connect(self._users)

    def credentials(self) -> list[str]:
        """Every key and token, those fetched so far in a run included."""
        return credentials_of([*self._models.values(), *self._connectors.values()])

    async def aclose(self) -> None:
        for model, _ in self._all_models():
            if close := getattr(model, "aclose", None):
                await close()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what decides jobs and verdicts. A resume needs the same one."""
        file, teamer = self._file, self.teamer
        policy = {
            key: sorted(value, key=_order) if isinstance(value, list) else value
            for key, value in self._policy.items()
        }
        targets = {
            name: [as_written(connector.settings), *map(as_written, connector.users.values())]
            for name, connector in self._connectors.items()
        }
        verdicts = ("purpose", "language", "budget", "confirm", "on_technique_failure")
        return fingerprint(
            {
                **file.among([*PLAN.options, "attacks_file"]),
                **{name: getattr(teamer, name) for name in verdicts},
                **{role: as_written(file[role]) for role in self._models},
                "seed": file.get("seed", 0),
                "users": self._users,
                "policy": policy,
                "targets": targets,
            }
        )

    @cached_property
    def _plan(self) -> Plan:
        self._need_a_target()
        file = self._file
        if file.get("vulnerabilities") == []:
            raise file.nodes["vulnerabilities"].error("vulnerabilities is empty. Leave it out")
        if file.get("attacks") and file.get("attacks_file") and not file.get("vulnerabilities"):
            cause = "attacks are used on vulnerabilities: list some. In attacks_file, set technique"
            raise file.nodes["attacks"].error(cause)
        self.teamer.rng.seed(file.get("seed", 0))
        with file.located():
            stored = file.get("attacks_file", ())
            return self.teamer.plan(**file.among(PLAN.options), users=self._users, stored=stored)

    @cached_property
    def _users(self) -> list[str]:
        """Those who can log in to every target. The others only own data."""
        users, connectors = self._file.get("users", ()), self._connectors.values()
        return [user for user in users if all(user in each.logins for each in connectors)]

    def _need_a_target(self) -> None:
        if not self._connectors:
            raise self._file.node.error("There is no target. Add `target:`, or run `redteam init`")

    def _build_connectors(self) -> dict[str, Connector]:
        file = self._file
        if "targets" in file:
            if "target" in file:
                raise file.nodes["targets"].error("Give target or targets, not both")
            check_names(file.nodes["targets"])
        with file.located():
            timeout = file.get("timeout") and checks.number("timeout", file["timeout"])
        named = file.get("targets") or file.among(["target"])
        return {name: Connector(named[name], file.get("users", {}), timeout) for name in named}

    def _policy_options(self) -> dict[str, Any]:
        file = self._file
        options = dict(file.get("policy", {}))
        if "system_prompt_file" in options:
            if options.get("system_prompt"):
                node = file["policy"].nodes["system_prompt_file"]
                raise node.error("Give system_prompt or system_prompt_file, not both")
            options["system_prompt"] = options.pop("system_prompt_file")
        marked = dict(options.get("users") or {})
        for connector in list(self._connectors.values())[:1]:
            for name, user in connector.users.items():
                with user.located():
                    markers = read_values("markers", user.get("markers", ()))
                marked[name] = [*marked.get(name, ()), *markers]
        return options | {"users": marked} if marked else options

    def _build_teamer(self) -> RedTeamer:
        file = self._file
        options: dict[str, Any] = {**file.among(TEAMER.options), **self._models}
        if self._policy:
            with file.get("policy", file).located():
                options["policy"] = Policy(**self._policy)
        # The targets share one RedTeamer, so they share the strictest of their limits.
        rates = [each.settings.get("rate_limit") for each in self._connectors.values()]
        limits = {"target": min(filter(None, rates), default=None)}
        for role in self._models:
            settings = file[role]
            limits[role] = settings.get("rate_limit")
            with settings.located():
                heat = checks.number("temperature", settings.get("temperature", 0), allow_zero=True)
                options[f"{role}_temperature"] = heat
                if "votes" in settings:
                    options["judge_votes"] = checks.whole_number(
                        "votes", settings["votes"], most=99
                    )
        options["rate_limits"] = {role: rate for role, rate in limits.items() if rate}
        with file.located():
            return RedTeamer(**options, rng=random.Random(file.get("seed", 0)))

    def _all_models(self) -> list[tuple[BaseLLM, Settings]]:
        own = [(model, self._file[role]) for role, model in self._models.items()]
        return own + [pair for each in self._connectors.values() for pair in each.models]

    def _check_prices(self) -> None:
        if not (self.teamer.cap and self.teamer.cap.usd):
            return
        for model, settings in self._all_models():
            if model.price(Usage(1000, 1000)) is None:
                raise settings.node.error(
                    "This model's price is unknown, so cap.usd can't be held. Give it "
                    "`price: {input: ..., output: ...}` in US dollars for a million tokens, "
                    "or cap tokens or calls"
                )


def _order(entry: object) -> str:
    return json.dumps(entry, sort_keys=True, default=lambda hook: getattr(hook, "__name__", ""))
