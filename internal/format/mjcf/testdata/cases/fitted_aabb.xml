<mujoco>
  <compiler fitaabb="true" strippath="true" assetdir="assets/meshes"/>
  <asset>
    <mesh file="C:\somewhere\step.obj"/>
  </asset>
  <worldbody>
    <geom mesh="step"/>
    <geom mesh="step" type="capsule"/>
    <geom mesh="step" type="cylinder"/>
    <geom mesh="step" type="ellipsoid"/>
    <geom mesh="step" type="box"/>
  </worldbody>
</mujoco>
