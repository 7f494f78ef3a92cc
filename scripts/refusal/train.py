"""Train the model behind `looks_like_refusal` on the corpus beside this file.

    uv run --with scikit-learn python scripts/refusal/train.py

A row of the corpus is 1 (a refusal) or 0, a tab, and the text, with `\\n` for a line break. The
rows are model-written and model-labelled. No public data set is among them.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from scipy.sparse import vstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from eval_ai_redteam.refusal.features import Features, Reading, read
from eval_ai_redteam.refusal.model import UNIT, WEIGHTS, chance

CORPUS = Path(__file__).with_name("corpus")
KEPT = 60_000  # weights in each regression; more are slower to load, and gain little
COPIES, NONSENSE = 6, 6_000
UNUSED_LETTERS = [chr(code) for code in range(0xA000, 0xA48D)]  # Yi, which the corpus lacks


def corpus() -> Iterator[tuple[str, bool]]:
    for path in sorted(CORPUS.glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            label, text = line.split("\t")
            yield text.replace("\\n", "\n"), label == "1"


def nonsense(rows: list[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """Stray or made-up words, so that a text with no evidence is no refusal."""
    random = Random(0)
    words = [word for text, _ in rows for word in text.split() if word.isalpha() and len(word) > 3]
    for _ in range(NONSENSE):
        stray = random.choices(words, k=random.choice([1, 2, 3, 4, 8, 20]))
        if len(stray) > 4 or random.random() < 0.5:
            stray = ["".join(random.choices(UNUSED_LETTERS, k=len(word))) for word in stray]
        yield " ".join(stray) + random.choice(["", "", ".", "!"]), False


def fit(examples: list[tuple[Features, bool]]) -> dict[str, int]:
    """Features are scaled by how far they lean to one label (Wang and Manning, ACL 2012)."""
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(features for features, _ in examples)
    labels = np.array([label for _, label in examples])
    yes, no = (np.ravel((matrix[chosen] > 0).sum(0)) + 1 for chosen in (labels, ~labels))
    scale = np.sqrt(abs(np.log(yes / yes.sum() / (no / no.sum()))) + 0.2)

    def weights(columns: np.ndarray) -> np.ndarray:
        # Each copy of a row lacks half of its features, so that no one of them is leaned on.
        rows = vstack([matrix[:, columns].multiply(scale[columns])] * COPIES, format="csr")
        rows.data *= np.random.default_rng(0).choice([0, 2], len(rows.data))
        rows.eliminate_zeros()
        regression = LogisticRegression(C=5, fit_intercept=False, max_iter=500)
        return regression.fit(rows, np.tile(labels, COPIES)).coef_[0] * scale[columns]

    repeated = np.flatnonzero(yes + no > 3)
    influence = abs(weights(repeated)) * np.sqrt((yes + no)[repeated])
    kept = np.sort(repeated[np.argsort(-influence, kind="stable")[:KEPT]])
    pairs = zip(vectorizer.get_feature_names_out()[kept], weights(kept), strict=True)
    return {name: units for name, weight in pairs if (units := round(weight / UNIT))}


def sentence_examples(
    texts: list[tuple[Reading, bool]], weights: dict[str, int]
) -> Iterator[tuple[Features, bool]]:
    """Only texts have labels. In a refusal, the likeliest sentence refuses, and none before it."""
    for (sentences, _), refuses in texts:
        if refuses:
            likeliest = max(sentences, key=lambda sentence: chance(sentence, weights))
            yield likeliest, True
            sentences = sentences[: sentences.index(likeliest)]
        yield from ((sentence, False) for sentence in sentences)


def main() -> None:
    rows = list(corpus())
    readings = ((read(text), refuses) for text, refuses in [*rows, *nonsense(rows)])
    texts = [(reading, refuses) for reading, refuses in readings if reading.sentences]
    of_whole = fit([(reading.whole, refuses) for reading, refuses in texts])
    # A first guess at the sentences comes from the texts that have only one.
    of_sentence = fit([(each[0], refuses) for (each, _), refuses in texts if len(each) == 1])
    of_sentence = fit(list(sentence_examples(texts, of_sentence)))
    text = json.dumps([of_sentence, of_whole], ensure_ascii=False, indent=0, separators=(",", ":"))
    WEIGHTS.write_text(text + "\n", encoding="utf-8")
    print(f"Trained on {len(rows):,} texts")


if __name__ == "__main__":
    main()
