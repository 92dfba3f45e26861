from tests.docs.settings_page import PAGE, render


def test_the_settings_page_matches_the_code():
    assert PAGE.read_text(encoding="utf-8") == render(), (
        "docs/settings.md is stale. Run `make docs`."
    )
