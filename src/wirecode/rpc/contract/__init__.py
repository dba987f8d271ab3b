"""Every method of the contract, declared once. The SDK inherits them, and the engine serves them.

A name that begins with an underscore is wrapped by the SDK, and travels without the underscore.
A method is public, and kept for good, unless its docstring begins with "Internal."
"""

from wirecode.rpc.contract.app import KernelAppMethods
from wirecode.rpc.contract.features import FeatureAppMethods, FeatureSessionMethods
from wirecode.rpc.contract.session import KernelSessionMethods


class AppMethods(KernelAppMethods, FeatureAppMethods):
    pass


class SessionMethods(KernelSessionMethods, FeatureSessionMethods):
    pass
