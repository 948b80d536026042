"""`to_html` and notebook display for the Auto estimators."""

from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from textkin.corpus.destination import PathLike


class HasPage(BaseEstimator):
    def _page(self, docs: Any, text: bool) -> str:
        raise NotImplementedError

    def to_html(self, path: PathLike, docs: Any = None, *, text: bool = True) -> None:
        """Write a report: one HTML file that works offline.

        A model keeps no text, so pass the `docs` that it was fitted on for the parts that show them.
        `text=False` leaves their text out, for a page that will be shared.
        """
        from textkin.report.page import check_page, write_page

        check_is_fitted(self)
        check_page(path)
        write_page(self._page(docs, text), path)

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """IPython's hook. Once fitted, the report takes the place of scikit-learn's diagram."""
        if get_config()["display"] == "text":
            return {"text/plain": repr(self)}
        if not any(name.endswith("_") for name in vars(self)):
            return {"text/plain": repr(self), "text/html": estimator_html_repr(self)}
        from textkin.report.page import in_notebook

        return {"text/plain": repr(self), "text/html": in_notebook(self._page(None, True))}
