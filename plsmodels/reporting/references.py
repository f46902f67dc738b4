"""Citations: how the text names a work, and where it appeared."""

from __future__ import annotations

_CSDA = "Computational Statistics & Data Analysis"
_SAGMB = "Statistical Applications in Genetics and Molecular Biology"
#: A work that is not here is listed by its authors and year alone.
WHERE = {
    "Bastien 2008": "Chemometrics and Intelligent Laboratory Systems 91",
    "Bastien, Esposito Vinzi & Tenenhaus 2005": f"{_CSDA} 48",
    "Boulesteix 2004": f"{_SAGMB} 3",
    "Burnham, Viveros & MacGregor 1996": "Journal of Chemometrics 10",
    "de Jong 1993": "Chemometrics and Intelligent Laboratory Systems 18",
    "Ding & Gentleman 2005": "Journal of Computational and Graphical Statistics 14",
    "Efron 1977": "Journal of the American Statistical Association 72",
    "Firth 1993": "Biometrika 80",
    "Fort & Lambert-Lacroix 2005": "Bioinformatics 21",
    "Graf et al. 1999": "Statistics in Medicine 18",
    "Höskuldsson 1988": "Journal of Chemometrics 2",
    "Huang et al. 2004": "Bioinformatics 20:888",
    "Izenman 1975": "Journal of Multivariate Analysis 5",
    "Lê Cao et al. 2008": f"{_SAGMB} 7",
    "Li & Gui 2004": "Bioinformatics 20, supplement 1",
    "Marx 1996": "Technometrics 38",
    "Massy 1965": "Journal of the American Statistical Association 60",
    "Nguyen & Rocke 2002": "Bioinformatics 18:39",
    "Nguyen & Rocke 2002b": "Bioinformatics 18:1216",
    "Nguyen & Rocke 2002c": "Bioinformatics 18 (proportional hazards regression)",
    "Nguyen & Rocke 2004": f"{_CSDA} 46",
    "Nguyen 2005": "Mathematical Biosciences 193",
    "Park, Tian & Kohane 2002": "Bioinformatics 18, supplement 1",
    "Stone & Brooks 1990": "Journal of the Royal Statistical Society B 52",
    "Tenenhaus 1998": "La régression PLS: théorie et pratique. Technip",
    "Trygg & Wold 2002": "Journal of Chemometrics 16",
    "Uno et al. 2007": "Journal of the American Statistical Association 102",
    "van der Voet 1994": "Chemometrics and Intelligent Laboratory Systems 25",
    "Verweij & van Houwelingen 1993": "Statistics in Medicine 12",
    "Wold 1975": "In Perspectives in Probability and Statistics",
    "Wold et al. 1993": "In 3D QSAR in Drug Design",
}


class Citations:
    """Call it to cite; ``listed`` then has just the works that were cited."""

    def __init__(self) -> None:
        self._cited: set[str] = set()

    def __call__(self, works: str) -> str:
        """``works`` are "Authors year", separated by semicolons."""
        self._cited.update(works.split("; "))
        return f"({works})"

    def listed(self) -> list[str]:
        entries = []
        for work in sorted(self._cited, key=str.casefold):
            authors, year = work.rsplit(" ", 1)
            where = f" {WHERE[work]}." if work in WHERE else ""
            entries.append(f"{authors} ({year}).{where}")
        return entries
