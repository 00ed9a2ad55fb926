"""What the wheel holds besides the package. Metadata is in setup.cfg."""

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithExtras(build_py):
    def run(self):
        super().run()
        self.copy_tree('configs', f'{self.build_lib}/mmpops/.mim/configs')  # as OpenMMLab does


setup(cmdclass={'build_py': BuildWithExtras})
