"""What every backend must compute, in every regime. Both pytest and `check-gpu` run this."""

from dcrf_bench.checks.cases import Case, Check, Size
from dcrf_bench.checks.contract import extremes, inputs, values


def cases(size: Size) -> list[Case]:
    members = [member for module in (values, extremes, inputs) for member in vars(module).values()]
    return [case for member in members if isinstance(member, Check) for case in member.cases(size)]
