"""The sonar's driver, as its tests open and read it."""

from radard_drivers.sonar import SonarDriver, SonarSettings
from tests.rig.waiting import wait_until


def driver(**keys):
    return SonarDriver(SonarSettings(**keys))


def read_until(opened, condition):
    return wait_until(lambda: condition(opened.read()))
