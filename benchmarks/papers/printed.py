"""The ACC and NMI that the two papers print, and the settings that we try against them."""

# DTCMVSC's table 4 and SLR-MVTC's table 3, for the sets that we have.
DTCMVSC_SETS = ["100Leaves", "3Sources", "WebKB_203", "MSRCV1"]
DTCMVSC_TABLE = {
    "AFMC": [(70.10, 84.91), (43.79, 33.84), (53.69, 3.83), (56.95, 43.90)],
    "AGLDR": [(61.28, 81.14), (40.24, 45.67), (43.35, 15.41), (78.10, 79.00)],
    "mvscge": [(67.99, 85.07), (60.54, 49.50), (54.88, 7.26), (62.38, 55.85)],
    "tpch": [(50.94, 80.97), (30.41, 12.27), (42.37, 14.38), (38.10, 21.83)],
    "csmsc": [(71.52, 85.65), (63.67, 48.09), (56.45, 17.12), (70.67, 59.56)],
    "mvc-wa": [(60.89, 82.03), (41.89, 22.03), (49.85, 8.33), (79.43, 71.80)],
    "3amvc": [(67.50, 83.91), (46.63, 33.00), (43.37, 15.47), (68.10, 59.14)],
    "dtcmvsc": [(73.25, 86.86), (52.66, 51.45), (62.56, 32.88), (87.14, 76.52)],
}
SLRMVTC_SETS = ["CCV"]
SLRMVTC_TABLE = {
    "bmvc": [(15.44, 9.80)],
    "awmvc": [(18.85, 14.59)],
    "fpmvs-cag": [(22.13, 18.37)],
    "ebmgc-gnf": [(17.27, 14.06)],
    "s2mvtc": [(58.39, 60.87)],
    "smera-mvc": [(67.84, 71.24)],
    "cfmvc-etr": [(68.96, 75.49)],
    "orth-ntf": [(35.43, 46.25)],
    "slrmvtc": [(72.84, 74.54)],
}
NOT_AVAILABLE = ["AFMC", "AGLDR"]
PAPERS = {"DTCMVSC": (DTCMVSC_SETS, DTCMVSC_TABLE), "SLR-MVTC": (SLRMVTC_SETS, SLRMVTC_TABLE)}
