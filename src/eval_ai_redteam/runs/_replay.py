"""Turn stored cases back into jobs: to send the breaches again, or to reuse a run's attacks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from eval_ai_redteam import discovery
from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam._util.wording import listed
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.engine import Job
from eval_ai_redteam.engine._job import digest
from eval_ai_redteam.engine._replay import Script, ScriptStep, replay_job, steps_of
from eval_ai_redteam.errors import ConfigError, describe
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.registry import ATTACKS
from eval_ai_redteam.runs._fixes import attack_key
from eval_ai_redteam.runs._reader import Run
from eval_ai_redteam.runs._records import LOG_NAME, Finding, StoredCase
from eval_ai_redteam.types import Attachment, Profile
from eval_ai_redteam.vulnerabilities import BaseVulnerability

_BLANK = Profile()


class Replays:
    """A job for each chosen breach, read from disk as it is needed."""

    def __init__(
        self,
        run: Run,
        breaches: Sequence[tuple[int, Finding | None]],
        masker: Masker,
        attacks: Sequence[BaseAttack],
    ) -> None:
        """Each breach is a case's offset, and a flaw if only that part of the case is wanted."""
        self._run, self._breaches, self._masker = run, breaches, masker
        self._attacks = {attack.get_name(): attack for attack in attacks}
        self._vulnerabilities: dict[str, BaseVulnerability] = {}

    def __len__(self) -> int:
        return len(self._breaches)

    def __iter__(self) -> Iterator[Job]:
        cases = self._run.cases(offset for offset, _ in self._breaches)
        for position, (stored, (_, flaw)) in enumerate(zip(cases, self._breaches, strict=True)):
            try:
                job = self._job(stored, flaw, position)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                where = f"{self._run.folder / LOG_NAME}: case {stored.id} can't be sent again"
                raise ConfigError(f"{where}. {describe(error)}") from None
            yield job

    @property
    def chosen(self) -> list[str]:
        """For `Header.chosen`."""
        flaws = {flaw.id for _, flaw in self._breaches if flaw}
        return sorted({s.id for flaw in flaws for s in self._run.findings.symptoms[flaw]})

    def _job(self, stored: StoredCase, flaw: Finding | None, position: int) -> Job:
        key, fields = attack_key(stored.case), _unmasked(stored.job, self._masker)
        if flaw:
            stored.case = self._run.findings.focused(stored.case, flaw)
            fields["id"] = digest(stored.id, flaw.id)
        case, steps = stored.case, _unmasked(_steps_to_send(stored), self._masker)
        spec = repr(fields["vulnerability"])
        if spec not in self._vulnerabilities:
            self._vulnerabilities[spec] = BaseVulnerability.from_spec(fields["vulnerability"])
        self._vulnerabilities[spec].risk(fields["vulnerability_type"])  # raises if unknown
        origin = fields.get("origin", {}) | {"replay_of": key, "unplanted": None}
        origin |= dict.fromkeys(("adaptive", "check", "discovery", "retest", "breach_only"), False)
        fields |= {
            "vulnerability": self._vulnerabilities[spec],
            "attack": self._original(case.attack_method, steps),
            "position": position,
            "control": False,
            "profile": self._run.profile or (_BLANK if case.origin.discovery else None),
            "origin": origin,
        }
        job = Job(**fields)
        files = [Attachment(**file) for step in steps for file in step.get("attachments") or ()]
        for file in (*files, *(job.origin.test.files if job.origin.test else ())):
            self._run.files.attach(file, self._masker)
            file.data  # noqa: B018  (one that is gone is refused before anything is sent)
        return replay_job(job, case, steps, files)

    def _original(self, name: str | None, steps: list[Any]) -> BaseAttack | None:
        """The campaign's own attack comes first: a stored one has lost its hooks."""
        if name is None or name in self._attacks:
            return self._attacks.get(name or "")
        if name == discovery.Payloads.name:
            return discovery.Payloads()
        if not any("planted" in step for step in steps):
            return _Named(name)
        kind = next((kind for kind in ATTACKS.built_in.values() if kind.name == name), None)
        if kind is None or any(step.get("planted", {}).get("channel") == "store" for step in steps):
            raise ConfigError(f"To replay a breach by {name}, list that attack in the campaign")
        return kind()


class _Named(Script):
    """Stands for an attack whose messages are all that a replay needs."""

    def __init__(self, name: str) -> None:
        super().__init__([])
        self.name = name

    def get_name(self) -> str:
        return self.name


def replay_jobs(
    run: Run, masker: Masker, attacks: Sequence[BaseAttack] = (), only: Sequence[str] = ()
) -> Replays:
    """`only` chooses flaws by id. `attacks` are the campaign's, for their hooks."""
    today = run.in_terms_of(masker)
    chosen = {flaw.id: flaw for name in only for flaw in _named(name, run, today)}
    offsets = today.findings.offsets
    breaches: list[tuple[int, Finding | None]] = [
        (offset, flaw) for flaw in chosen.values() for offset in offsets[flaw.id]
    ] or [(offset, None) for offset in sorted({*chain(*offsets.values())})]
    replays = Replays(today, breaches, masker, attacks)
    for _ in replays:  # one that can't be rebuilt is refused now, before anything is sent
        pass
    return replays


def _named(name: str, run: Run, today: Run) -> list[Finding]:
    """In `today`, a short secret of format 1 has another label, and so its flaw another id."""
    if found := today.findings.named(name):
        return found
    if not (before := run.findings.named(name)):
        ids = listed([flaw.id for flaw in today.findings], 8) or "none"
        raise ConfigError(f"{run.folder} has no flaw {name}. It has {ids}")
    cases = [(flaw.rule, run.findings.offsets[flaw.id]) for flaw in before]
    renamed = (flaw for flaw in today.findings if flaw.id not in run.findings)
    return [flaw for flaw in renamed if (flaw.rule, today.findings.offsets[flaw.id]) in cases]


def reuse_from(run: Run, masker: Masker) -> Callable[[Job], Job]:
    """For `Plan.reuse`: a job gets its earlier input and, if it is one message, its rewrite too."""

    def reuse(job: Job) -> Job:
        case, attack = run.case_of(job), job.attack
        if case is None or case.baseline_input is None:
            return job
        changes: dict[str, Any] = {
            "baseline_input": job.baseline_input or masker.unmask(case.baseline_input)
        }
        if attack and attack.requires_llm and not attack.multi_turn and case.technique_applied:
            for file in case.files():
                run.files.attach(file, masker)
            script = Script(_unmasked(steps_of(case), masker), attack)
            changes["attack"] = script.with_files(case.files())
        return job.model_copy(update=changes)

    return reuse


def _steps_to_send(stored: StoredCase) -> list[ScriptStep]:
    """The shrunk breach, and then the whole one: a fix that stops only one of them is no fix."""
    if stored.case.origin.replay_of:  # its transcript ends at the first of them to breach
        return list(stored.job["attack"]["params"]["steps"])
    shrunk: list[ScriptStep] = stored.case.notes.stored().get("minimal", [])
    return shrunk + [
        step | {"parent": step["parent"] + len(shrunk)} if "parent" in step else step
        for step in steps_of(stored.case)
    ]


def _unmasked(data: Any, masker: Masker) -> Any:
    return map_text(data, lambda text: masker.unmask(text) if "[masked " in text else text)
