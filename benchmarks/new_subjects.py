"""AutoClassifier against Complement Naive Bayes where the test rows are on subjects that training lacked.

    python benchmarks/new_subjects.py FOLDER/reddit-selfposts.parquet

Eight broad classes are each made of several subreddits, of which a third give the test rows. A snippet is a
subreddit's name and then 18 words of a post, as a search result repeats its query.
"""

import re
import sys

import numpy as np
import polars as pl
from auto_classifier import print_row
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline

import textkin as tk

CLASSES = {
    "computers": "24hoursupport AndroidQuestions archlinux buildapc ccna computertechs hackintosh linux4noobs "
    "networking overclocking sysadmin techsupport vmware PowerShell SQL learnpython jquery matlab excel htpc",
    "games": "AllThingsTerran Civcraft Diablo DnD EDH Guildwars2 NewToTF2 Pathfinder_RPG aoe2 "
    "minecraftsuggestions pokemontrades rpg spikes truegaming yugioh allthingszerg",
    "sport": "AdvancedRunning C25K Fitness bodyweightfitness cycling gainit triathlon weightroom",
    "money": "Accounting Entrepreneur RealEstate beermoney freelance investing marketing personalfinance "
    "smallbusiness",
    "fiction": "Animesuggest FanTheories HPMOR Ijustwatched KingkillerChronicle TrueFilm asoiaf "
    "booksuggestions fantasywriters gallifrey writing",
    "school": "AskAcademia GradSchool TEFL Teachers premed UniversityofReddit",
    "music": "Beatmatch LetsTalkMusic edmproduction musictheory singing",
    "repair": "Cartalk HomeImprovement MechanicAdvice bikewrench",
}


def snippet(subject, text):
    words = [word for word in re.findall("[a-z]{3,}", text.lower()) if word not in ENGLISH_STOP_WORDS]
    return " ".join([subject, *words[:18]])


def split(posts, shown, seed):
    random, train, test = np.random.default_rng(seed), [], []
    for label, names in CLASSES.items():
        subjects = random.permutation(names.split()).tolist()
        n_new = max(2, len(subjects) // 3)
        for place, subject in enumerate(subjects):
            rows, count = (test, 300 // n_new) if place < n_new else (train, 100)
            rows += [(shown(subject, text), label) for text in posts.filter(label=subject)["text"][:count]]
    return [list(map(list, zip(*rows, strict=True))) for rows in (train, test)]


def main():
    posts = pl.read_parquet(sys.argv[1])
    columns = ["Documents", "Held out", "New subjects", "Mean confidence", "Complement NB"]
    print_row(columns, columns)
    print_row(columns, ["---"] * len(columns))
    for name, shown in {"snippets": snippet, "whole posts": lambda subject, text: text}.items():
        train, test = split(posts, shown, seed=1)
        model = tk.AutoClassifier().fit(*train)
        peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), ComplementNB(alpha=0.3)).fit(*train)
        confidence = model.predict_proba(test[0]).max(axis=1).mean()
        shares = model.validation_score_, model.score(*test), confidence, peer.score(*test)
        print_row(columns, [name, *np.multiply(shares, 100)])


if __name__ == "__main__":
    main()
