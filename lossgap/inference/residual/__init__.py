"""The residual test: do some columns tell anything about the outcome that the others do not?

It is the generalised covariance measure of Shah and Peters (2020). The outcome and the columns are
each regressed on the other columns, on all rows, and their residuals are tested for correlation.
"""

from lossgap.inference.residual.test import ResidualTest, ResidualTester

__all__ = ["ResidualTest", "ResidualTester"]
