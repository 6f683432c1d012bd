"""`torch.autograd`: backward passes, custom functions, and checks of their gradients."""

from tutor.autograd import functional
from tutor.autograd.function import Function
from tutor.autograd.gradcheck import gradcheck, gradgradcheck
from tutor.autograd.variable import Variable
from tutor.core.anomaly import detect_anomaly, set_detect_anomaly
from tutor.core.missing import module_getattr
from tutor.core.modes import enable_grad, inference_mode, no_grad, set_grad_enabled
from tutor.core.passes import backward, grad

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]
__getattr__ = module_getattr(__name__)
