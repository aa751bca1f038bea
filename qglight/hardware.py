"""What this machine computes best on."""

import ctypes
import os
import platform

import torch

from qglight.errors import InputError, require

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str | None = None) -> torch.device:
    """The device called `name`, or else the best one."""
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # "meta" makes tensors, but computes nothing
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name!r}: {str(error).splitlines()[0][:200]}") from error


def has_bf16(device_type: str) -> bool:
    """Whether bf16 is native. Where it is emulated, it is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device_type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )


def reuse_freed_memory() -> None:
    """Stop glibc from returning each large tensor's pages to the kernel, only to fault them in a step later.

    It holds for the whole process, so the commands call it and the library does not.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def keep_few_kernels() -> None:
    """oneDNN keeps a kernel for each of the last 1,024 shapes, which on documents looks like a leak of 100 MB.

    It holds for the whole process, and only if it comes before the first computation.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")


def require_precision(precision: str) -> None:
    cause = (
        "fp16 overflows here"
        if precision.startswith("16")
        else f"the weights must stay in fp32, so {precision} fails"
    )
    require(
        precision in ("32", "32-true", "bf16", "bf16-mixed"),
        f"{cause}: use bf16-mixed or 32-true as the precision",
    )
