import json
from pathlib import Path

from helpers import SCHEMA, edit, invoke, painting


def test_check_ranks_labels_by_disagreement(source, monkeypatch):
    class Oracle:
        schema, least_side = SCHEMA, 256
        answers = iter(sorted(range(12), key=str))

        def __call__(self, *_):
            return painting(next(self.answers))[1]

    monkeypatch.setattr("mythpose.predictor.Predictor.load", lambda _: Oracle())
    edit(source / "p7.json", lambda d: d.update(shapes=[s for s in d["shapes"] if s["group_id"] != 1]))
    ranking = json.loads(invoke("check", source, "--json", "--weights", source / "p0.jpg").stdout)["ranking"]
    assert (Path(ranking[0]["file"]).name, ranking[0]["limbs_not_labelled"]) == ("p7.json", 1)
    assert ranking[1]["disagreement"] == 0
