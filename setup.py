"""What the wheel holds besides the package. Metadata is in setup.cfg."""

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    """OpenMMLab looks for a package's configs in its ``.mim``."""

    def run(self):
        super().run()
        self.copy_tree('configs', f'{self.build_lib}/mmpops/.mim/configs')


# A wheel's `purelib` folder lies beside its `data`, and is installed into site-packages.
setup(cmdclass={'build_py': BuildWithConfigs}, data_files=[('../purelib', ['mmpops.pth'])])
