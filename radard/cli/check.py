import argparse

from radard.cli.live_options import add_config_option
from radard.cli.status import describe_signal
from radard.service.plan import load_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> None:
    plan = load_plan(args.config)
    settings = plan.settings
    if settings.mqtt:
        from radard.publish.mqtt.credentials import check_files

        check_files(settings.mqtt)
    print(f"{settings.path} is valid")
    for sensor in settings.sensors:
        choice = plan.models[sensor.name]
        print(f"{sensor.name}: {describe_signal(sensor.common.driver, sensor.format)}")
        if choice.model:
            print(f"  model {choice.source}: {', '.join(choice.enabled(sensor)) or 'no gesture is enabled'}")
        if remark := choice.problem or choice.unknown_gesture(sensor):
            print(f"  warning: {remark}")
    print(
        f"publishes on {settings.zmq.bind}" + (f" and MQTT at {settings.mqtt.host}" if settings.mqtt else "")
    )
    print(f"keeps its state in {settings.state_folder}")
