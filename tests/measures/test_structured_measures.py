"""The measures beyond the bag of words, each against a literal transcription of its definition."""

import math
import pickle
from collections import Counter, defaultdict
from itertools import accumulate, pairwise, permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import WORKED, random_counts, ranked

import textkin as tk
from textkin.corpus.styled import StyledText
from textkin.measures import (
    CSMTP,
    Phrase,
    ProportionalAdaptive,
    SuffixTree,
    TopicMap,
    fit_points,
    phrase_index,
    smtp_between_sets,
    suffix_tree,
)

LEXICON = {"w0": "c", "w1": {"c": 1, "d": 3}, "w3": ["d", "w2"], "w8": "c"}


def random_texts(seed, n_docs, n_words, longest=7):
    """Few words, so that phrases repeat and overlap; with levels, a copy and an empty document."""
    rng = np.random.default_rng(seed)
    texts = []
    for _ in range(n_docs):
        sizes = rng.integers(1, longest + 1, rng.integers(1, 5))
        parts = [" ".join(f"w{w}" for w in rng.integers(n_words, size=size)) + ". " for size in sizes]
        ends = list(accumulate(map(len, parts), initial=0))
        runs = [(a, b, rng.choice([1.5, 2])) for a, b in pairwise(ends) if rng.random() < 0.3]
        texts.append(StyledText("".join(parts), runs))
    return [*texts, "", texts[0]]


def sentences(text):
    return [tuple(part.split()) for part in text.split(".") if part.split()]


def levels(text):
    starts = accumulate((len(part) + 2 for part in text.split(". ")), initial=0)
    given = {start: level for start, _, level in getattr(text, "runs", ())}
    return [given.get(start, 1) for start, _ in zip(starts, sentences(text), strict=False)]


def words(text):
    return Counter(text.replace(".", " ").split())


def ratio(a, b):
    return a / b if b else 0


def cosine(a, b):
    return ratio(sum(a[t] * b[t] for t in a if t in b), math.hypot(*a.values()) * math.hypot(*b.values()))


def tfidf(corpus):
    df = Counter(word for text in corpus for word in words(text))
    return lambda text: {
        word: n * (1 + math.log((1 + len(corpus)) / (1 + max(df[word], 1))))
        for word, n in words(text).items()
    }


def phrase_terms(a, b, gamma):
    found = set()
    for s, t in product(sentences(a), sentences(b)):
        for i, j in product(range(len(s)), range(len(t))):
            if not (i and j and s[i - 1] == t[j - 1]):
                n = 0
                while i + n < len(s) and j + n < len(t) and s[i + n] == t[j + n]:
                    n += 1
                found |= {s[i : i + n]} if n > 1 else set()

    def summary(text, phrase):
        held = zip(sentences(text), levels(text), strict=True)
        places = [(w, len(s)) for s, w in held for i in range(len(s)) if s[i : i + len(phrase)] == phrase]
        return np.sum(places, axis=0) / [1, len(places)]

    totals = {phrase: summary(a, phrase) + summary(b, phrase) for phrase in found}
    return {" ".join(p): ((len(p) / (size / 2)) ** gamma * fw) ** 2 for p, (fw, size) in totals.items()}


def literal_phrase(measure, corpus):
    def published(a, b):
        size = sum(len(s) * w for x in (a, b) for s, w in zip(sentences(x), levels(x), strict=True))
        return ratio(math.sqrt(sum(phrase_terms(a, b, measure.gamma).values())), size)

    def score(a, b):
        phrases = published(a, b)
        if measure.normalised:
            phrases = ratio(phrases, math.sqrt(published(a, a) * published(b, b)))
        return measure.blend * min(phrases, 1) + (1 - measure.blend) * cosine(weigh(a), weigh(b))

    weigh = tfidf(corpus)
    return score


def literal_suffix_tree(measure, corpus):
    def occurrences(text):
        for s in sentences(text):
            for i in range(len(s)):
                yield from ((s[i:j], s[j] if j < len(s) else object()) for j in range(i + 1, len(s) + 1))

    following, holders = defaultdict(set), defaultdict(set)
    for row, text in enumerate(corpus):
        for phrase, after in occurrences(text):
            following[phrase].add(after)
            holders[phrase].add(row)
    n = len(corpus)
    nodes = {
        p: len(holders[p])
        for p in following
        if len(following[p]) > 1 and len(holders[p]) / n <= measure.max_df
    }

    def row(text):
        counts = Counter(
            p for p, _ in occurrences(text) if p in nodes or (len(p) == 1 and p not in following)
        )
        return {p: (1 + math.log(tf)) * math.log(1 + n / nodes.get(p, 1)) for p, tf in counts.items()}

    return lambda a, b: cosine(row(a), row(b))


def heaviest(row, known, k):
    return set(sorted(row, key=lambda term: (-row[term], term not in known, term))[:k])


def literal_topic_map(measure, corpus):
    weigh, known = tfidf(corpus), words(" ".join(corpus))

    def paths(text):
        topics = heaviest(weigh(text), known, measure.n_topics)
        return topics | {pair for s in sentences(text) for pair in permutations(topics & set(s), 2)}

    return lambda a, b: ratio(2 * len(paths(a) & paths(b)), len(paths(a)) + len(paths(b)))


def literal_adaptive(measure, corpus):
    weigh, known = tfidf(corpus), words(" ".join(corpus))

    def score(a, b):
        a, b = weigh(a), weigh(b)
        k = math.ceil(measure.share * min(len(a), len(b)))
        kept = heaviest(a, known, k) | heaviest(b, known, k)
        return cosine(*({term: row[term] for term in kept if term in row} for row in (a, b)))

    return score


def smtp_sums(a, b, training, penalty):
    def likeness(term):
        sigma = np.std([row[term] for row in training if term in row])
        return math.exp(-(((a[term] - b[term]) / sigma) ** 2)) if sigma > 1e-9 else a[term] == b[term]

    either = a.keys() | b.keys()
    return sum((1 + likeness(t)) / 2 if t in a and t in b else -penalty for t in either), len(either)


def smtp(a, b, training, penalty):
    total, size = smtp_sums(a, b, training, penalty)
    return (total / size + penalty) / (1 + penalty) if size else 0


def literal_csmtp(measure, corpus):
    shares = {"w0": {"C": 1}, "w1": {"C": 0.25, "D": 0.75}, "w3": {"D": 0.5, "W2": 0.5}, "w8": {"C": 1}}

    def concepts(text):
        row = Counter()
        for word, n in words(text).items():
            row.update({concept: n * share for concept, share in shares.get(word, {word: 1}).items()})
        return row

    layers = [
        (w, f, list(map(f, corpus))) for w, f in ((measure.blend, words), (1 - measure.blend, concepts))
    ]
    return lambda a, b: sum(w * smtp(f(a), f(b), training, measure.penalty) for w, f, training in layers)


CASES = [
    (Phrase(), literal_phrase),
    (Phrase(blend=1, gamma=0.5, normalised=True), literal_phrase),
    (SuffixTree(), literal_suffix_tree),
    (SuffixTree(max_df=0.5), literal_suffix_tree),
    (TopicMap(3), literal_topic_map),
    (ProportionalAdaptive(), literal_adaptive),
    (CSMTP(0.3, 0.5, LEXICON), literal_csmtp),
]
MEASURES = [
    Phrase(),
    Phrase(normalised=True),
    SuffixTree(),
    TopicMap(),
    ProportionalAdaptive(),
    CSMTP(lexicon=LEXICON),
]


def table(score, queries, corpus):
    return np.array([[score(a, b) for b in corpus] for a in queries], float)


@pytest.mark.parametrize(("measure", "literal"), CASES, ids=[str(case[0]) for case in CASES])
@pytest.mark.parametrize("n_words", [1, 2, 4, 8])
def test_agrees_with_the_definition(measure, literal, n_words, monkeypatch):
    for module in phrase_index, suffix_tree:
        monkeypatch.setattr(module, "_BLOCK_DOCUMENTS", 5)
    corpus, queries = random_texts(n_words, 12, n_words), random_texts(99, 6, n_words + 2, longest=10)
    score = literal(measure, corpus)
    own, asked = table(score, corpus, corpus), table(score, queries, corpus)
    assert_allclose(tk.pairwise(corpus, measure=measure), own, atol=1e-9)
    assert_allclose(tk.pairwise(queries, corpus, measure), asked, atol=1e-9)
    np.fill_diagonal(own, 0)
    for given, expected in (None, own), (queries, asked):
        indices, scores = tk.nearest(corpus, given, 4, measure)
        expected_indices, expected_scores = ranked(expected, expected > 1e-12, 4, False)
        assert_array_equal(indices, expected_indices)
        assert_allclose(scores, expected_scores, atol=1e-9)
    left, right, scores = tk.pairs(corpus, 0.31, measure)
    assert_array_equal((left, right), np.nonzero(np.triu(own >= 0.31)))
    assert_allclose(scores, own[left, right], atol=1e-9)


@pytest.mark.parametrize("measure", MEASURES, ids=str)
def test_a_subset_scores_as_it_did_in_the_whole(measure):
    points, rows = fit_points(random_texts(0, 20, 5), measure), np.array([7, 2, 20, 2, 11])
    assert_allclose(points[rows].block(points[3:9]), points.block()[3:9, rows], atol=1e-9)
    assert points[rows[:0]].block(points).shape == (22, 0)


@pytest.mark.parametrize("measure", MEASURES, ids=str)
def test_degenerate_corpora(measure):
    assert_array_equal(tk.pairwise(["", "!", None], measure=measure), np.zeros((3, 3)))
    assert (tk.nearest(["", ""], ["red fox"], measure=measure).indices == -1).all()
    assert (tk.nearest(["red fox"], measure=measure).indices == -1).all()
    assert tk.nearest(["red fox"], [], measure=measure).indices.shape == (0, 10)
    assert tk.nearest([], ["red fox"], k=1, measure=measure).indices.tolist() == [[-1]]
    assert_allclose(
        tk.pairwise(["red fox runs"] * 4, measure=measure), 1 if measure != Phrase() else 0.3 + 0.7 / 3
    )
    assert tk.KMeans(2, measure).fit(["red fox runs"] * 4 + [""]).labels_[-1] == -1


@pytest.mark.parametrize("measure", MEASURES, ids=str)
@pytest.mark.parametrize("unit", ["spam ", "spam eggs "])
def test_endless_repetition(measure, unit):
    docs = [unit * 100_000, unit * 100_000, unit * 99_999, "red fox"]
    scores = tk.pairwise(docs, measure=measure)
    assert_allclose(scores[0, [1, 3]], [1, 0], atol=1e-9)
    assert scores[0, 2] > 0.7
    assert tk.nearest(docs, [unit * 100_001], 3, measure).indices.max() == 2


TOPICS = [
    *(f"river rafting trips. wild river {word}" for word in ("boats", "guides", "canyon", "boats")),
    *(f"stock market news. share prices {word}" for word in ("fall", "rise", "soar", "fall")),
]


@pytest.mark.parametrize("measure", MEASURES, ids=str)
def test_learners_survive_pickles_and_model_files(measure, tmp_path):
    asked = ["new river rafting trips", "old stock market news", "unheard words"]
    knn = tk.KNNClassifier(n_neighbors=3, measure=measure).fit(TOPICS, list("aaaabbbb"))
    means = tk.KMeans(2, measure, n_init=2).fit(TOPICS)
    first = means.labels_[0]
    assert means.labels_.tolist() == [first] * 4 + [1 - first] * 4
    for model, expected in (knn, ["a", "b", "a"]), (means, [first, 1 - first, -1]):
        tk.save(model, tmp_path / "model")
        for twin in model, pickle.loads(pickle.dumps(model)), tk.load(tmp_path / "model"):
            assert twin.predict(asked).tolist() == expected


@pytest.mark.parametrize("measure", [Phrase(), SuffixTree(), TopicMap(), CSMTP(lexicon={})], ids=str)
def test_rows_cannot_replace_the_texts(measure):
    with pytest.raises(tk.InputError, match="cannot take a matrix"):
        tk.pairwise(WORKED, measure=measure)
    with pytest.raises(tk.InputError, match="takes no vectorizer"):
        tk.pairwise(TOPICS, measure=measure, vectorizer=tk.Vectorizer())


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        (Phrase, "blend", 2), (Phrase, "gamma", -1), (Phrase, "normalised", "no"), (SuffixTree, "max_df", 5),
        (TopicMap, "n_topics", 0), (TopicMap, "n_topics", 10**6), (ProportionalAdaptive, "share", 0),
        (CSMTP, "lexicon", 3), (CSMTP, "penalty", -1),
    ],
)  # fmt: skip
def test_bad_settings_are_named(kind, setting, value):
    with pytest.raises(tk.InputError, match=setting):
        kind(**{setting: value})


RAFTING = [
    "river rafting. mild river rafting. river rafting trips",
    "wild river adventures. river rafting vacation plan",
]


def test_phrase_examples():
    titled = [StyledText(RAFTING[0], [(0, 13, 2)]), RAFTING[1]]
    found = [
        tk.pairwise(RAFTING, measure=Phrase(blend=1))[0, 1],
        tk.pairwise(RAFTING, measure=Phrase(blend=1, normalised=True))[0, 1],
        tk.pairwise(titled, measure=Phrase(blend=1))[0, 1],
        fit_points([" ".join(RAFTING)], "phrase").space.encode(RAFTING).block()[0, 1],  # every idf is 1
    ]
    assert_allclose(found, [0.144461, 0.569055, 0.159332, 0.302369], atol=1e-5)
    counts = tk.Vectorizer(weighting="tf")
    assert tk.pairwise(RAFTING, vectorizer=counts)[0, 1] == pytest.approx(0.670820, abs=1e-5)


def test_phrase_self_similarity_examples():
    unrelated = ". ".join(" ".join(f"w{s}x{w}" for w in range(10)) for s in range(20))
    points = fit_points([unrelated, "spam " * 80], Phrase(blend=1))
    assert_allclose(points.block().diagonal(), [0.022361, 1], atol=1e-5)
    unclipped = np.sqrt(phrase_index.own_sums(points.features.sentences, 1.2)[1]) / 160
    assert unclipped == pytest.approx(1.455329, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_phrases_of_long_sentences_and_of_a_corpus_with_unseen_words(seed):
    corpus, queries = random_texts(seed, 8, 3, longest=14), random_texts(seed + 9, 5, 2, longest=14)
    space = fit_points(["w0 w1"], Phrase(blend=1)).space
    expected = table(literal_phrase(space.measure, corpus), queries, corpus)
    assert_allclose(space.encode(corpus).block(space.encode(queries)), expected, atol=1e-9)


def test_unseen_words_of_different_calls_never_match():
    space = fit_points(["red fox"], Phrase(blend=1)).space
    assert space.encode(["red apple pie"]).block(space.encode(["red brick wall"])) == 0


@pytest.mark.parametrize("measure", [Phrase(), Phrase(0.5, normalised=True)], ids=str)
def test_matching_phrases_account_for_the_score(measure):
    docs = random_texts(1, 6, 3)
    points = fit_points(docs, measure)
    ((weight, cosines),) = measure.layers(points)
    parts = points.block() - weight * cosines.block()
    for a, b in product(range(len(docs)), repeat=2):
        found, terms = measure.matching_phrases(points[[a]], points[[b]]), phrase_terms(docs[a], docs[b], 1.2)
        expected = {phrase: parts[a, b] * term / sum(terms.values()) for phrase, term in terms.items()}
        assert dict(found) == pytest.approx(expected, abs=1e-9) and len(found) == len(terms)
        assert (np.diff([match.contribution for match in found]) <= 0).all()


@pytest.mark.parametrize(
    ("text", "runs", "expected"),
    [
        ("one bold word here. plain", [(4, 8, 2)], [1.25, 1]),
        ("Bold initial. mid word", [(0, 1, 2), (15, 16, 2)], [1.5, 1]),
        ("(link) Ann's “café” x", [(1, 5, 2), (7, 10, 2), (14, 18, 2)], [1.75]),
        ("中文标题。正文", [(0, 2, 2)], [1.5, 1]),
    ],
)
def test_a_sentence_has_the_mean_level_of_its_words(text, runs, expected):
    points = fit_points(["first", StyledText("...", [(0, 3, 2)]), StyledText(text, runs)], "phrase")
    assert points.features.sentences.levels.tolist() == [1, *expected]


def test_damaged_sentences_never_reach_a_kernel():
    points = fit_points(RAFTING, "phrase")
    points.features.sentences.sentence_starts[1] = 10**9
    with pytest.raises(tk.InputError, match="damaged"):
        points.block()


def test_suffix_tree_examples():
    docs = ["cat ate cheese", "mouse ate cheese too", "cat ate mouse too"]
    terms = fit_points(docs, "suffix-tree").space.representation.terms
    assert sorted(terms) == ["ate", "ate cheese", "cat ate", "cheese", "mouse", "too"]
    for max_df, near, far in (1, 0.636469, 0.440128), (0.7, 0.577350, 0.333333):
        scores = tk.pairwise(docs, measure=SuffixTree(max_df))
        assert_allclose(scores[[0, 1, 0], [1, 2, 2]], [near, near, far], atol=1e-5)


def test_features_are_named_in_words_not_stems():
    docs = ["The studies of the libraries are in the news, and it is for you."] * 2
    assert "studies libraries news" in fit_points(docs, "suffix-tree").space.representation.terms
    assert {"studies", "studies/libraries"} <= set(fit_points(docs, "topic-map").space.representation.terms)
    for measure in Phrase(), CSMTP(lexicon={}):
        model = fit_points(docs, measure).space.representation
        assert "libraries" in map(model.readable, model.terms)
    names = fit_points(["spam " * 99], "suffix-tree").space.representation.terms
    assert "spam " * 40 + "… (98 words)" in names


def test_topic_map_example_on_given_paths():
    trees = ["place/paris; Place / Rome\norg/un", "place;place/paris;person/ada/"]
    measure = TopicMap(paths=True)
    assert tk.pairwise(trees, measure=measure)[0, 1] == pytest.approx(0.444444, abs=1e-5)
    assert tk.pairwise(trees[:1], trees[1:], measure) == pytest.approx(0.444444, abs=1e-5)
    with pytest.raises(tk.InputError, match="the limit is 100"):
        tk.pairwise(["a/" * 100_000], measure=measure)


def test_csmtp_example():
    docs = [" ".join(f"t{term} " * int(n) for term, n in enumerate(row, 1)) for row in WORKED]
    for blend, expected in (0, 0.877551), (0.5, 0.673957):
        measure = CSMTP(blend, lexicon={"t3": "both", "T4": "both"})
        assert tk.pairwise(docs, measure=measure)[0, 1] == pytest.approx(expected, abs=1e-5)


def test_csmtp_with_an_empty_lexicon_is_smtp():
    docs = ["The cats and the cat are in it.", "A cat is running to the runs of dogs.", "中文 for the dog"]
    assert_allclose(
        tk.pairwise(docs, measure=CSMTP(lexicon={})), tk.pairwise(docs, measure="smtp"), atol=1e-9
    )


def test_csmtp_centres_are_set_summaries_in_each_layer():
    points = fit_points(random_texts(0, 10, 8), CSMTP(0.3, lexicon=LEXICON))
    labels = np.arange(12) % 2
    expected = [
        [
            sum(
                weight * smtp_between_sets(layer.features, [row], labels == group, exact=False)
                for weight, layer in points.measure.layers(points)
            )
            for group in range(2)
        ]
        for row in range(12)
    ]
    assert_allclose(points.centres(labels, 2).scores(points), expected, atol=1e-5)


@pytest.mark.parametrize("lexicon", [{"a": 3}, {1: "b"}, {"a": {"b": -1}}])
def test_a_malformed_lexicon_is_refused(lexicon):
    with pytest.raises(tk.InputError, match=r"a lexicon maps|a weight of 'a'"):
        tk.pairwise(TOPICS, measure=CSMTP(lexicon=lexicon))


def test_set_examples():
    assert smtp_between_sets(WORKED, [0], [1, 2]) == pytest.approx(0.425147, abs=1e-5)
    assert smtp_between_sets(WORKED, [0], [1, 2], exact=False) == pytest.approx(0.459548, abs=1e-5)
    assert smtp_between_sets(WORKED, [0], [1], exact=False) == pytest.approx(0.470362, abs=1e-5)
    assert smtp_between_sets(WORKED, [], [1]) == smtp_between_sets(["", ""], [0], [1]) == 0
    assert smtp_between_sets(["spam " * 100_000] * 3, {0, 1}, [2]) == 1
    with pytest.raises(tk.InputError, match="second must be row numbers below 4"):
        smtp_between_sets(WORKED, [0], [4])


@pytest.mark.parametrize("penalty", [0.01, 1])
@pytest.mark.parametrize("real", [False, True])
def test_sets_agree_with_the_definition(penalty, real):
    counts = random_counts(0, 20) * (np.random.default_rng(0).random((20, 30)) if real else 1)
    rows = [{term: value for term, value in enumerate(row) if value} for row in counts]

    def averaged(group):
        return [{t: np.mean([other[t] for other in group if t in other]) for t in row} for row in group]

    for exact, summarise in (True, list), (False, averaged):
        sums = [smtp_sums(a, b, rows, penalty) for a, b in product(summarise(rows[:9]), summarise(rows[7:]))]
        total, size = np.sum(sums, axis=0)
        found = smtp_between_sets(counts, range(9), np.arange(20) >= 7, exact=exact, penalty=penalty)
        assert found == pytest.approx((total / size + penalty) / (1 + penalty))


def test_proportional_adaptive_on_a_matrix():
    assert tk.pairwise(WORKED, measure=ProportionalAdaptive(0.5))[0, 1] == pytest.approx(0.248069, abs=1e-5)
    counts = random_counts(0)
    assert_allclose(
        tk.pairwise(counts[:, :1], measure=ProportionalAdaptive(1)), tk.pairwise(counts[:, :1]), atol=1e-9
    )
    rows = np.random.default_rng(0).random((6, 30))
    fixed = tk.pairwise(rows, measure=tk.measures.PairwiseAdaptive(3))
    assert_allclose(tk.pairwise(rows, measure=ProportionalAdaptive(0.1)), fixed, atol=1e-9)
