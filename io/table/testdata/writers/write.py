"""Writes this folder's files. Needs polars and openpyxl."""

import datetime

import openpyxl
import polars as pl

frame = pl.DataFrame(
    {
        "id": ["a", "a name of more than twelve bytes", None],
        "x": [1.5, None, 3.0],
        "site": pl.Series(["NA", "EU", "NA"], dtype=pl.Categorical),
        "ok": [True, False, None],
    }
)
frame.write_ipc("polars.arrow", compression="lz4")
frame.write_ipc_stream("polars.arrows", compression="lz4")
frame.write_parquet("polars.parquet", compression="lz4")

book = openpyxl.Workbook()
sheet = book.active
sheet.title = "cohort"
for row in [
    [None, "Wave 2"],
    [],
    [None, "id", "seen", "x", "ok"],
    [None, 7, datetime.date(2024, 1, 31), 0.123456789012, True],
    [None, "012", datetime.datetime(2024, 2, 1, 9, 30), "n/a", False],
]:
    sheet.append(row)
sheet["B4"].number_format, sheet["D4"].number_format = "000", "0.0"
book.create_sheet("empty")
book.save("one.xlsx")
sums = book.create_sheet("sums")
for row in [["id", "x"], ["a", "=1+1"]]:
    sums.append(row)
book.save("two.xlsx")
