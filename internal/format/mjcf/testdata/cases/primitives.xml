<mujoco>
  <worldbody>
    <geom name="default sphere" size="0.3"/>
    <geom type="capsule" size="0.1 0.4" euler="20 30 0"/>
    <geom type="cylinder" size="0.2 0.5" euler="20 30 0"/>
    <geom type="ellipsoid" size="0.1 0.2 0.3" euler="20 30 0"/>
    <geom type="box" size="0.1 0.2 0.3" euler="20 30 0"/>
    <geom type="plane" size="1 2 0.1" euler="20 30 0"/>
    <geom name="infinite" type="plane" size="0 0 0.1"/>
    <geom type="box" size="0.1 0.7" fromto="1 0 0 2 1 3"/>
    <geom type="ellipsoid" size="0.1" fromto="1 0 0 2 1 3"/>
    <geom type="cylinder" size="0.1" fromto="0 0 0 0 0 1" euler="40 0 0"/>
    <geom name="clamped to group 0" size="0.1" group="-3"/>
    <geom name="clamped to group 5" size="0.1" group="9"/>
  </worldbody>
</mujoco>
