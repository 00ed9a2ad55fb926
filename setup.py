"""Copies the configs into the wheel, where OpenMMLab looks for them. Metadata is in setup.cfg."""

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self):
        super().run()
        self.copy_tree('configs', f'{self.build_lib}/mmpops/.mim/configs')


setup(cmdclass={'build_py': BuildWithConfigs})
