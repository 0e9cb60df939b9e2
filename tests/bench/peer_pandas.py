"""The table job with pandas: peer_pandas.py ROWS.csv LAYOUT.csv OUTPUT.csv"""

import sys

import pandas as pd


def main(source: str, layout: str, output: str) -> None:
    rows = pd.read_csv(source)
    rows["ratio"] = rows["nucleus"] / rows["ring"]
    rows["positive"] = rows["ratio"] > 1.5
    wells = rows.merge(pd.read_csv(layout), on="well", how="left").groupby(["drug", "dose"])
    wells.agg(
        cells=("label", "size"),
        area=("area", "mean"),
        ratio=("ratio", "median"),
        nucleus=("nucleus", "median"),
        positive=("positive", "mean"),
    ).to_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
