"""This is what every backend must compute, in every regime. Pytest and `check-gpu` run it."""

from dcrf_bench.crf.contract import extremes, inputs, operations, values
from dcrf_bench.crf.contract.cases import Check, ContractCase, Size


def all_cases(size: Size) -> list[ContractCase]:
    members = [
        member
        for module in (values, extremes, inputs, operations)
        for member in vars(module).values()
    ]
    return [case for member in members if isinstance(member, Check) for case in member.cases(size)]
