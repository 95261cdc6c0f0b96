import csv
import io
import json

import xlsxwriter

from pipeline.files.reading import open_source
from pipeline.intake.comments import Intake
from pipeline.settings import Settings

EVENING = 1_772_658_300_000  # 2026-03-04T21:05Z


class Outcome:
    def __init__(self, path, **settings):
        self.notes, self.rows, self.bad, self.numbers = [], [], {}, []
        self.texts, self.ids, self.threads, self.times = [], [], [], []
        self.skipped = 0
        source = open_source(path, Settings(**settings), self.notes.append)
        intake = Intake(source.settings)
        for batch in source.batches():
            comments, dropped = intake.read(batch)
            self.bad |= {int(batch.positions[row]): why.message for row, why in dropped.items() if why}
            self.skipped += list(dropped.values()).count(None)
            self.numbers += batch.positions[comments.rows].tolist()
            self.rows += map(json.loads, comments.carried.items())
            self.texts += comments.texts.strings()
            self.ids += comments.ids.strings()
            self.threads += comments.threads.strings()
            self.times += comments.times.tolist()


def table(rows, separator=","):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([rows[0], *(row.values() for row in rows)])
    return out.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"default_date_format": "d/m/yy h:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, list(row))
    return out.getvalue()
