from restartlab._checks import chance, whole_between  # noqa
