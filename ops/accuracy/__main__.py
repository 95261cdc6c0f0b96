"""Prints the tables of docs/accuracy.md and writes them there: `python -m ops.accuracy`."""

from concurrent.futures import ProcessPoolExecutor

from ops.accuracy import peers, trials
from ops.accuracy.pages import DOCS, rewrite, table
from ops.corpora import FOLDER
from pipeline.reports.evaluation import Evaluation, Outcome

CORPORA = ("imdb", "tweets", "cameras", "amazon-en", "amazon-de", "amazon-fr", "amazon-ja", "csfd", "mallcz")
COMPARED = CORPORA[:4]
WITH_GENERAL = ("tweets", "cameras")  # it takes minutes on each; docs/labels.md has its figures on the others


def figure(outcome: Outcome, name: str = "accuracy") -> str:
    if (estimate := outcome.measures[name]) is None:
        return "-"
    return f"{estimate.value:.3f}" if name == "calibration_error" else f"{100 * estimate.value:.1f}"


def accuracies(result: Evaluation) -> list[str]:
    alone, *corrected = map(figure, result.rules.values())
    return [alone, *(corrected if result.threads else ["-", "-"])]


def corpus_row(corpus: str, model: str, result: Evaluation) -> list[str]:
    raw, control = result.rules["raw"], figure(result.shuffled["adaptive"]) if result.threads else "-"
    alone = [figure(raw, name) for name in ("calibration_error", "three_class_recall")]
    return [corpus, model, *accuracies(result), control, *alone]


def pair(outcome: Outcome) -> str:
    return f"{figure(outcome)} / {figure(outcome, 'balanced_accuracy')}"


def tables(pool: ProcessPoolExecutor) -> list[str]:
    runs = {}
    for corpus in CORPORA:
        runs[corpus, "own"] = pool.submit(trials.own, corpus)
        for model in ("fast", "general") if corpus in WITH_GENERAL else ("fast",):
            runs[corpus, model] = pool.submit(trials.bundled, corpus, model=model)
    split = {count: pool.submit(trials.bundled, "tweets", model="fast", partitions=count) for count in (1, 8)}
    films, products = (pool.submit(trials.own, corpus, 3000) for corpus in ("csfd", "mallcz"))
    books = pool.submit(trials.three_languages)
    others = {(peer, corpus): pool.submit(peers.scores, peer, corpus) for peer in peers.PEERS for corpus in COMPARED}
    ours = {key: run.result() for key, run in runs.items()}
    rules = ["alone", "paper's rule", "adaptive"]
    corpora = [corpus_row(*key, result) for key, result in ours.items()]
    corpora += [corpus_row("tweets", f"fast, `--partitions {n}`", run.result()) for n, run in split.items()]
    paper = [
        ["IMDb, the original split", "86.44", "87.88", *accuracies(ours["imdb", "own"])],
        ["Czech films, 3,000 + 3,000 (stand-in)", "82.53", "83.74", *accuracies(films.result())],
        ["Czech products, 3,000 + 3,000 (stand-in)", "76.71", "78.95", *accuracies(products.result())],
        ["Amazon en + de + fr, 10-fold (stand-in)", "87.58", "88.08", f"{100 * books.result():.1f}", "-", "-"],
    ]
    compared = [
        [peer, *(" / ".join(f"{100 * share:.1f}" for share in others[peer, c].result()) for c in COMPARED)]
        for peer in peers.PEERS
    ] + [
        [f"Moodvane, {model}, {title}", *(pair(ours[c, model].rules[rule]) for c in COMPARED)]
        for model in ("own", "fast")
        for rule, title in (("raw", "alone"), ("adaptive", "adaptive"))
    ]
    more = ["adaptive, threads shuffled", "calibration error, alone", "three-class macro recall, alone"]
    return [
        table("Accuracy on each corpus", ["corpus", "model", *rules, *more], corpora),
        table("The paper's experiments", ["set-up", "the paper, alone", "the paper, corrected", *rules], paper),
        table("Other tools: accuracy / balanced accuracy", ["tool", *COMPARED], compared),
        f"The bundled models are `{ours['tweets', 'general'].model}` and `{ours['tweets', 'fast'].model}`.\n",
    ]


def main() -> None:
    if not FOLDER.is_dir():
        raise SystemExit(f"{FOLDER} is not there: set MOODVANE_CORPORA to the corpora's folder")
    with ProcessPoolExecutor(2) as pool:
        text = "\n".join(tables(pool))
    print(text)
    rewrite(DOCS / "accuracy.md", text)


if __name__ == "__main__":
    main()
