"""Python Liquid and Hashids, as the judges of the Lava kit. It reads one JSON object, and prints one."""

import json
import sys

from hashids import Hashids
from liquid import Environment


def main() -> None:
    task, liquid = json.load(sys.stdin), Environment()
    outputs = [liquid.from_string(template).render(**task["fields"]) for template in task["templates"]]
    keys = [Hashids(salt, min_length=10).encode(number) for salt, number in task["ids"]]
    json.dump({"outputs": outputs, "keys": keys}, sys.stdout)


if __name__ == "__main__":
    main()
