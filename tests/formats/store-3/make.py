"""Makes this folder: `python tests/formats/store-3/make.py`. Once released, it is never remade.

The store holds synthetic voices: an enrolled speaker with a consent, a scored attempt and a learned
take, a reference recording and a deleted name. The key is public, for this test only.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import create_mock_engine

from tpsv import Verifier
from tpsv.corpus.reader import read_corpus
from tpsv.store.database.migrations import current_format
from tpsv.store.database.schema import METADATA

HERE = Path(__file__).resolve().parent
STORE, KEY = HERE / "voices.db", HERE / "test-only.key"
DEMO = {each.path.stem: each for each in read_corpus(HERE.parents[2] / "tpsv" / "demo").utterances}

assert current_format() == 3
STORE.unlink(missing_ok=True)
KEY.write_text("7e57" * 16 + "\n")
with Verifier(STORE, key_file=KEY) as verifier, TemporaryDirectory() as calls:
    takes = [DEMO[f"ljspeech-enrol-0{number}"] for number in (1, 2, 3)]
    samples = np.concatenate([take.load() for take in takes])
    text, consent = " ".join(take.text for take in takes), {"reference": "form 7", "time": 1e9}
    verifier.enroll("Zoë 007", samples, text, sample_rate=16000, language="en", consent=consent)
    later = DEMO["ljspeech-prompt-1"]
    verifier.prompt("Zoë 007")
    verifier.verify("Zoë 007", later.path)
    verifier.enroll("Zoë 007", later.path, later.text, add=True, confirmed=True)
    for name, voice in ("gäst", "cori"), ("gone", "john"):
        shutil.copy(DEMO[f"{voice}-enrol-01"].path, Path(calls, f"{name}.ogg"))
    verifier.references.add(calls)
    verifier.delete("gone")

with closing(sqlite3.connect(STORE)) as connection:
    connection.execute("VACUUM")

statements = []
postgres = create_mock_engine("postgresql+psycopg://", lambda each, *_: statements.append(each))
METADATA.create_all(postgres, checkfirst=False)
ddl = "".join(f"{str(each.compile(dialect=postgres.dialect)).strip()};\n" for each in statements)
(HERE / "postgres.sql").write_text("-- From make.py.\n" + ddl.replace(" \n", "\n"))
