"""What each data set holds and whom it is owed to."""

from typing import NamedTuple


class Entry(NamedTuple):
    content: str
    study: str
    source: str


_PLS = "R package pls 2.8-1 (GPL-2)"
_PLSGENOMICS = "R package plsgenomics 1.5-3 (GPL >= 2)"
_ISLP = "Python package ISLP 0.6.0 (BSD)"
_SURVSET = "Python package SurvSet 0.2.11 (GPL-3)"

CATALOG = {
    "gasoline": Entry(
        "Near-infrared spectra of 60 gasoline samples. 'octane' is the octane number; "
        "'900' to '1700' are log(1/reflectance) at 401 wavelengths, in nm.",
        "Kalivas (1997), Chemometrics and Intelligent Laboratory Systems 37:255",
        _PLS,
    ),
    "oliveoil": Entry(
        "16 olive oils from Greece (G), Italy (I) and Spain (S). The responses are six "
        "sensory scores: 'yellow', 'green', 'brown', 'glossy', 'transp' and 'syrup'. "
        "The predictors are 'Acidity', 'Peroxide', 'K232', 'K270' and 'DK'.",
        "Massart et al. (1998), Handbook of Chemometrics and Qualimetrics, Part B",
        _PLS,
    ),
    "colon": Entry(
        "62 colon samples. 'tissue' is normal (22) or tumor (40). The 2,000 genes are "
        "raw, positive intensities, usually logged before use. A repeated gene name "
        "gets the suffix .1, .2 and so on.",
        "Alon et al. (1999), PNAS 96:6745",
        _PLSGENOMICS,
    ),
    "leukemia": Entry(
        "The 38 training samples of the study, without its 34 test samples. 'subtype' "
        "is ALL (27) or AML (11). The 3,051 probes are already filtered, logged and "
        "standardised within each sample: do not log them again.",
        "Golub et al. (1999), Science 286:531, prepared as in Dudoit et al. (2002), "
        "JASA 97:77",
        _PLSGENOMICS,
    ),
    "srbct": Entry(
        "83 small round blue cell tumours of childhood. 'tumor' is EWS (Ewing sarcoma, "
        "29), BL (Burkitt lymphoma, 11), NB (neuroblastoma, 18) or RMS "
        "(rhabdomyosarcoma, 25). The 2,308 genes are positive ratios, not logged, "
        "named by IMAGE clone. A repeated clone gets the suffix .1, .2 and so on.",
        "Khan et al. (2001), Nature Medicine 7:673",
        _PLSGENOMICS,
    ),
    "nci60": Entry(
        "64 cancer cell lines. 'cancer' has 14 labels, five of them held by a single "
        "line; NSCLC and RENAL have 9 lines each. 'gene_1' to 'gene_6830' are log "
        "ratios.",
        "Ross et al. (2000), Nature Genetics 24:227",
        _ISLP,
    ),
    "dlbcl": Entry(
        "240 patients with diffuse large B-cell lymphoma. 'time' is in years and "
        "'event' is 1 for a death (138). 'gene_1' to 'gene_7399' are log ratios. The "
        "source has imputed missing ratios, and added up to about 0.001 to each time, "
        "which breaks most ties.",
        "Rosenwald et al. (2002), New England Journal of Medicine 346:1937",
        _SURVSET,
    ),
    "nki70": Entry(
        "144 patients with lymph-node-positive breast cancer. 'time' is metastasis-"
        "free follow-up and 'event' is 1 where it ended in an event (48). The clinical "
        "covariates are 'Diam' (tumour diameter), 'N' (affected nodes), 'ER' "
        "(oestrogen receptor status), 'Grade' and 'Age'. The other 70 columns are the "
        "log ratios of a prognostic gene signature.",
        "van de Vijver et al. (2002), New England Journal of Medicine 347:1999",
        _SURVSET,
    ),
    "ecoli_connectivity": Entry(
        "How 16 transcription factors (columns) act on 100 genes (rows) of Escherichia "
        "coli: 1 activates, -1 represses, 0 neither. It goes with 'ecoli_expression'.",
        "Kao et al. (2004), PNAS 101:641, from RegulonDB: Salgado et al. (2001), "
        "Nucleic Acids Research 29:72",
        _PLSGENOMICS,
    ),
    "ecoli_expression": Entry(
        "Expression of 100 genes (rows) of Escherichia coli in 23 samples (columns) "
        "during a change of carbon source. 't.60' was taken at 60 minutes and 't.60.1' "
        "is a replicate. It goes with 'ecoli_connectivity'.",
        "Kao et al. (2004), PNAS 101:641",
        _PLSGENOMICS,
    ),
}
