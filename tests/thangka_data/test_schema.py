import pytest
import yaml

from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parts: [{name: a, joints: [{name: b, sigma: 0}]}]", "'parts[0].joints[0].sigma'"),
        ("parts: [{name: a, joints: [{name: b, sigm: 1}]}]", "no key 'sigm'"),
        ("parts: [{name: a, role: tail, joints: [b]}]", "'parts[0].role'"),
        ("parts: [{name: a, aliases: c, joints: [b]}]", "'parts[0].aliases'"),
        ("parts: [{name: a, kind: many, joints: [b]}]", "'kind' needs 'usual' - at 'parts[0]'"),
        ("parts: [{name: a, joints: [b], bones: [[b, c]]}]", "'parts[0].bones' names 'c'"),
        ("parts: [{name: a, joints: [b, b]}]", "'parts[0].joints' has 'b' twice"),
        ("parts: [{name: a, joints: [{name: b, flip: c}, c]}]", "'b' and its 'flip'"),
        ("parts: [{joints: [b]}]", "'name'"),
        ("{version: 2, new: key}", "upgrade thangka"),
        ("[]", "Expected 'object'"),
    ],
)
def test_errors_name_the_key(text, message):
    with pytest.raises(ThangkaError) as raised:
        Schema(yaml.safe_load(text))
    assert message in str(raised.value)


def test_values_as_people_write_them():
    schema = Schema(yaml.safe_load("parts: [{name: 7, usual: 2.0, joints: [1, {name: 2, sigma: 5e-2, shared: 1}]}]"))
    assert (schema.part_names, schema.joint_names) == (["7"], ["1", "2"])
    assert (schema.sigmas.tolist(), schema.shared.tolist()) == ([0.1, 0.05], [False, True])
