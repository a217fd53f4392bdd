import pytest

from tests.support.command import succeeds
from toolkit.export.install import language_pair
from toolkit.runtime.languages.naming import identity, matching
from toolkit.runtime.store.available import offers

MOST_USED = (
    "zh hi es ar fr bn pt ru id ur de ja mr vi te ha tr pa sw tl ta fa ko th jv it gu kn am pl"
)
# From the models' cards, cut down to the tags that could be taken for each other.
TAGS = {
    "en-ar": "acm afb apc apc_Latn ara ara_Latn arq arq_Latn ary arz",
    "en-dra": "kan mal tam tel",
    "en-gmq": "dan fao isl nno nob nob_Hebr non_Latn swe",
    "en-iir": "asm ben guj hin pan_Guru pes pes_Latn pes_Thaa pnb tgk_Cyrl",
    "en-mul": "amh jav jav_Java tha tir",
    "en-pt": "pob por",
    "en-zh": "cjy_Hans cjy_Hant cmn cmn_Hans cmn_Hant gan lzh lzh_Hans nan wuu yue yue_Hans",
    "en-zlw": "ces csb_Latn dsb hsb pol",
}


def test_the_most_used_languages_are_listed_both_ways():
    listed = {line.split()[0] for line in succeeds("models", "--available").splitlines()}
    codes = MOST_USED.split()
    assert len(codes) == 30
    assert listed >= {pair for code in codes for pair in (f"en-{code}", f"{code}-en")}


def test_each_listed_pair_is_one_that_install_reads():
    for pair in offers():
        assert tuple(map(identity, language_pair("-".join(pair)))) == pair


@pytest.mark.parametrize("pair", [pair for pair, offer in offers().items() if offer.tag])
def test_the_listed_tag_is_the_one_that_translating_picks(pair):
    model, tag = offers()[pair]
    tags = TAGS[model[model.rindex("en-") :]].split()
    assert matching(pair[1], tags, written=True) == [tag]
