"""Vocabularies, word rules, and the representations of the structured measures."""

from typing import Any

import numpy as np
import Stemmer

from textkin.errors import InputError
from textkin.measures.topic_map import MAX_TOPICS
from textkin.store.checks import are_below, is_vector, require
from textkin.store.registry import State, from_version_1, register, tag_of
from textkin.text.language import WordRules
from textkin.text.spelling import LINKS, VERSION
from textkin.text.stems import Stems
from textkin.text.weights import NORMS, WEIGHTINGS


def _term_model(model: Any) -> None:
    require(model.rules is None or tag_of(model.rules) == "word-rules", "a vocabulary lacks its rules")
    if model.weights is not None:
        require(len(model.weights.idf) == len(model.terms), "terms and their weights differ in number")


def _weights(weights: Any) -> None:
    require(weights.weighting in WEIGHTINGS and weights.norm in NORMS, "a weighting is unknown")
    require(is_vector(weights.idf, np.float64), "term weights are not a vector")


def _word_rules(rules: Any) -> None:
    if rules.version > VERSION:
        raise InputError(f"its rules for words have version {rules.version}; upgrade textkin")
    require(rules.version > 0 and rules.links in LINKS, "its rules for words are unknown")
    require(not rules.stem or rules.stems is not None, "a stemmer lacks its stems")


def _stems(stems: Any) -> None:
    require(isinstance(stems.language, str), "a stemmer is unknown")


def _run_counter(counter: Any) -> None:
    require(is_vector(counter.keys, np.uint64), "runs lack their keys")


def _sentences(sentences: Any) -> None:
    starts = sentences.sentence_starts
    require(is_vector(sentences.ids, np.int32), "words are not numbered")
    require(
        is_vector(starts, np.int64) and is_vector(sentences.doc_starts, np.int64), "sentences lack starts"
    )
    require(is_vector(sentences.levels, np.float64, len(starts) - 1), "sentences lack their levels")
    sentences.check()
    require(sentences.lengths.all(), "a sentence is empty")


def _node_model(model: Any) -> None:
    require(are_below(model.sentences.ids, len(model.words.terms)), "a sentence has an unknown word")
    require(is_vector(model.idf, np.float64, len(model.states)), "phrases lack their weights")


def _topic_model(model: Any) -> None:
    require(model.n_topics <= MAX_TOPICS, "there are too many topics")


@from_version_1("word-rules")
def _first_rules(state: State) -> State:
    require(state["stem"] in (None, *Stemmer.algorithms()), "a stemmer is unknown")
    return state | {"version": 1, "stems": state["stem"] and Stems(state["stem"])}


@from_version_1("run-counter")
def _first_runs(state: State) -> State:
    return state | {"rules": WordRules(None, [], None, version=1)}


@from_version_1("term-model")
@from_version_1("sentence-model")
@from_version_1("concept-model")
def _with_installed_stems(state: State) -> State:
    """Format 1 names no stemmer. Of the fitted words it holds only the commonest of each stem."""
    if tag_of(rules := state["rules"]) == "word-rules" and rules.stem:
        vocabulary = vars(state["layers"][0]) if "layers" in state else state
        stems = {stem for term in vocabulary["terms"] for stem in term.split()}
        is_cut = state.get("analyzer") == "char"
        rules.stems_of([] if is_cut else [vocabulary["surface"].get(stem, stem) for stem in stems])
    return state


register("concept-model", "textkin.measures.csmtp:ConceptModel", rules="word-rules")
register("layer", "textkin.measures.csmtp:Layer")
register("layer-centres", "textkin.measures.csmtp:LayerCentres")
register("layer-rows", "textkin.measures.csmtp:LayerRows")
register(
    "node-model",
    "textkin.measures.suffix_tree:NodeModel",
    _node_model,
    words="sentence-model",
    sentences="sentences",
)
register("path-model", "textkin.measures.topic_map:PathModel")
register("phrase-model", "textkin.measures.phrase:PhraseModel", words="sentence-model")
register("phrase-rows", "textkin.measures.phrase:PhraseRows", sentences="sentences")
register("run-counter", "textkin.learn.classify.auto.characters:RunCounter", _run_counter, rules="word-rules")
register("sentence-model", "textkin.text.sentences:SentenceModel", rules="word-rules")
register("sentences", "textkin.text.sentences:Sentences", _sentences)
register("stems", "textkin.text.stems:Stems", _stems)
register("term-model", "textkin.text.model:TermModel", _term_model)
register("topic-model", "textkin.measures.topic_map:TopicModel", _topic_model, words="sentence-model")
register("vectorizer", "textkin.text.vectorizer:Vectorizer")
register("weights", "textkin.text.weights:Weights", _weights, typed=True)
register("word-settings", "textkin.text.language:WordSettings", lambda settings: settings.__post_init__())
register("word-rules", "textkin.text.language:WordRules", _word_rules, typed=True)
