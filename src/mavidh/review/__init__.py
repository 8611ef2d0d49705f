"""Pages for people to look at: a batch's review sheet, and each patient's course."""
