import pytest

from radard.recognition.model import load_model, shipped_models
from radard.tools.page.views import CARD_ADVICE, CARD_ROW, card_picture


@pytest.mark.parametrize("name", shipped_models())
def test_each_shipped_card_says_how_to_make_every_gesture(name):
    card = shipped_models()[name].with_suffix(".md").read_text("utf-8")
    assert set(load_model(name).labels) <= dict(CARD_ROW.findall(card)).keys()
    assert not CARD_ADVICE.search(card)[1].startswith("|")
    assert card_picture(name).is_file()
