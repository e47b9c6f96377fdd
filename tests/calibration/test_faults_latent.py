"""A design and a panel that once misled, from the folder beside the checkout."""

import konomi as ko


def test_the_two_rows_that_break_an_array_are_named(shared):
    found = ko.check_design(shared.parent / "faults/course_l16.csv")
    assert "orthogonal but for cards 12 and 13" in str(found.notes_of("finding")[0])
