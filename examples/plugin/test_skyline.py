from workbench.testing import check_agent, check_environment, check_logger


def test_the_environment():
    check_environment("skyline")


def test_the_agent():
    check_agent("cem")


def test_the_logger():
    check_logger("records")
