"""For each command, the short script that a practised user would write instead. commands.py times them.

Each runs in a folder that holds data.csv (id, text and label), data.jsonl and new.csv.
"""

from common import THREADS

N_CLUSTERS = 20
QUERY = "how do I start learning to play the guitar"

_READ = """
import numpy as np
import pandas as pd
frame = pd.read_csv("data.csv", dtype=str, keep_default_na=False)
ids = frame["id"].to_numpy()
"""
_VECTORIZER = """
from sklearn.feature_extraction.text import TfidfVectorizer
vectorizer = TfidfVectorizer(stop_words="english", dtype=np.float32)
"""
_ROWS = f"""{_READ}{_VECTORIZER}
X = vectorizer.fit_transform(frame["text"])
"""

PEERS = {
    "similar": f"""{_ROWS}
from sparse_dot_topn import sp_matmul_topn
S = sp_matmul_topn(X, X.T.tocsr(), top_n=11, sort=True, n_threads={THREADS}).tocoo()
table = pd.DataFrame({{"id": ids[S.row], "other_id": ids[S.col], "score": S.data}})[S.row != S.col]
table["rank"] = table.groupby("id").cumcount() + 1
table[table["rank"] <= 10].to_csv("result.csv", index=False)
""",
    "query": f"""{_ROWS}
scores = (X @ vectorizer.transform([{QUERY!r}]).T).toarray().ravel()
best = np.argsort(-scores)[:10]
pd.DataFrame({{"other_id": ids[best], "score": scores[best]}}).to_csv("result.csv", index=False)
""",
    "to": f"""{_ROWS}
from sparse_dot_topn import sp_matmul_topn
new = pd.read_csv("new.csv", dtype=str, keep_default_na=False)
S = sp_matmul_topn(vectorizer.transform(new["text"]), X.T.tocsr(), 10, sort=True, n_threads={THREADS}).tocoo()
table = pd.DataFrame({{"id": new["id"].to_numpy()[S.row], "other_id": ids[S.col], "score": S.data}})
table["rank"] = table.groupby("id").cumcount() + 1
table.to_csv("result.csv", index=False)
""",
    "explain": f"""{_ROWS}
shared = X[0].multiply(X[1]).tocoo()
table = pd.DataFrame({{"term": vectorizer.get_feature_names_out()[shared.col], "share": shared.data}})
table.sort_values("share", ascending=False).to_csv("result.csv", index=False)
""",
    "dedupe": f"""{_ROWS}
from sparse_dot_topn import sp_matmul_topn
S = sp_matmul_topn(X, X.T.tocsr(), top_n=20, threshold=0.9, sort=True, n_threads={THREADS}).tocoo()
found = {{}}
for row, other, score in zip(S.row.tolist(), S.col.tolist(), S.data.tolist()):
    if other < row and row not in found and other not in found:
        found[row] = ids[other], score
table = pd.DataFrame([found.get(row, (None, None)) for row in range(len(ids))], ids, ["duplicate_of", "score"])
table.to_csv("result.csv", index_label="id")
""",
    "cluster": f"""{_ROWS}
from sklearn.cluster import KMeans
model = KMeans({N_CLUSTERS}, random_state=0).fit(X)
terms = vectorizer.get_feature_names_out()
names = np.array([", ".join(terms[np.argsort(-centre)[:3]]) for centre in model.cluster_centers_])
table = pd.DataFrame({{"id": ids, "cluster": model.labels_, "name": names[model.labels_]}})
table.to_csv("result.csv", index=False)
""",
    "train": f"""{_ROWS}
import joblib
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
X_train, X_test, y_train, y_test = train_test_split(X, frame["label"], test_size=0.2, random_state=0)
print(LinearSVC().fit(X_train, y_train).score(X_test, y_test))
joblib.dump(make_pipeline(vectorizer, LinearSVC().fit(X, frame["label"])), "model.joblib")
""",
    "predict": f"""{_READ}
import joblib
model = joblib.load("model.joblib")
scores = model.decision_function(frame["text"])
table = {{"id": ids, "prediction": model.classes_[scores.argmax(axis=1)], "confidence": scores.max(axis=1)}}
pd.DataFrame(table).to_csv("result.csv", index=False)
""",
    "compare": f"""{_ROWS}
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
rows = []
for metric in "cosine", "euclidean", "manhattan":
    model = KNeighborsClassifier(15, metric=metric, n_jobs={THREADS})
    rows.append((metric, cross_val_score(model, X, frame["label"].to_numpy()).mean()))
pd.DataFrame(rows, columns=["measure", "accuracy"]).to_csv("result.csv", index=False)
""",
    # Single-pass clustering: a document joins the closest centre, or founds a cluster.
    "stream": """
import json
import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
vectorizer = HashingVectorizer(stop_words="english", n_features=2**16, alternate_sign=False, dtype=np.float32)
sums, squares, k = np.zeros((2**16, 1000), np.float32), np.zeros(1000), 0
for line in open("data.jsonl"):
    record = json.loads(line)
    row = vectorizer.transform([record["text"]])
    dots = row.data @ sums[row.indices, : k + 1]
    scores = dots / np.sqrt(squares[: k + 1] + 1e-9)
    best = int(scores.argmax())
    if scores[best] < 0.1 and k < len(squares) - 1:
        best, k = k, k + 1
    sums[row.indices, best] += row.data
    squares[best] += 2 * dots[best] + 1
    print(json.dumps({"id": record["id"], "cluster": best, "score": float(scores[best])}), flush=True)
np.savez("state.npz", sums=sums[:, :k], squares=squares)
""",
}
