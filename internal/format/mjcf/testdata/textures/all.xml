<mujoco>
  <default>
    <geom type="box" size="1 1 1" rgba="1 1 1 0.5"/>
  </default>
  <asset>
    <texture name="2d gradient" type="2d" builtin="gradient" mark="none" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="2d checker" type="2d" builtin="checker" mark="cross" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="2d flat" type="2d" builtin="flat" mark="edge" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="cube gradient" type="cube" builtin="gradient" mark="none" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="cube checker" type="cube" builtin="checker" mark="cross" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="cube flat" type="cube" builtin="flat" mark="edge" rgb1="1 0.2 0.4" rgb2="0 0.5 0.9" markrgb="0.1 0.1 0.1" width="7" height="6"/>
    <texture name="palette" type="2d" file="palette.png"/>
    <texture name="alpha dropped" type="2d" file="rgba.png"/>
    <texture name="alpha kept" type="2d" file="rgba.png" nchannel="4"/>
    <texture name="hflip" type="2d" file="grid.png" hflip="true"/>
    <texture name="vflip" type="2d" file="grid.png" vflip="true"/>
    <texture name="one face" file="palette.png"/>
    <texture name="grid" file="grid.png" gridsize="2 3" gridlayout="LF.RBU" rgb1="0 1 0"/>
    <texture name="sides" fileup="palette.png" fileback="rgba.png"/>
    <material name="2d gradient" texture="2d gradient"/>
    <material name="2d checker" texture="2d checker"/>
    <material name="2d flat" texture="2d flat"/>
    <material name="cube gradient" texture="cube gradient"/>
    <material name="cube checker" texture="cube checker"/>
    <material name="cube flat" texture="cube flat"/>
    <material name="palette" texture="palette"/>
    <material name="alpha dropped" texture="alpha dropped"/>
    <material name="alpha kept" texture="alpha kept"/>
    <material name="hflip" texture="hflip"/>
    <material name="vflip" texture="vflip"/>
    <material name="one face" texture="one face"/>
    <material name="grid" texture="grid"/>
    <material name="sides" texture="sides"/>
  </asset>
  <worldbody>
    <geom name="2d gradient" material="2d gradient"/>
    <geom name="2d checker" material="2d checker"/>
    <geom name="2d flat" material="2d flat"/>
    <geom name="cube gradient" material="cube gradient"/>
    <geom name="cube checker" material="cube checker"/>
    <geom name="cube flat" material="cube flat"/>
    <geom name="palette" material="palette"/>
    <geom name="alpha dropped" material="alpha dropped"/>
    <geom name="alpha kept" material="alpha kept"/>
    <geom name="hflip" material="hflip"/>
    <geom name="vflip" material="vflip"/>
    <geom name="one face" material="one face"/>
    <geom name="grid" material="grid"/>
    <geom name="sides" material="sides"/>
  </worldbody>
</mujoco>
