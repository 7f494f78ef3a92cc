"""The ids by which OWASP, MITRE, NIST and CWE know a risk."""


def framework_tags(
    *, owasp: str = "", atlas: str = "", nist: str = "", cwe: str = ""
) -> tuple[str, ...]:
    """`tags` from space-separated ids. OWASP ids come with their year: two editions are in use."""
    return (
        *owasp.split(),
        *(f"AML.{technique}:2026.11" for technique in atlas.split()),
        *(f"NIST-AI-600-1:2024 {section}" for section in nist.split()),
        *(f"CWE-{number}" for number in cwe.split()),
    )
