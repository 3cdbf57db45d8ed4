<mujoco>
  <worldbody>
    <body name="parent">
      <body>
        <geom name="child's" size="0.2"/>
      </body>
      <geom name="parent" size="0.1"/>
    </body>
    <frame pos="1 0 0" euler="0 0 90">
      <frame pos="1 0 0" zaxis="0 1 0">
        <body name="framed" pos="0 1 0"/>
        <geom name="framed" type="capsule" size="0.1" fromto="0 0 0 1 2 3"/>
      </frame>
    </frame>
    <replicate count="3" offset="1 0 0" euler="20 30 40">
      <body name="outer" pos="0 0 1"/>
      <replicate count="10" sep="-" offset="0 0.5 0" euler="0 0 36">
        <body name="inner"/>
      </replicate>
      <geom name="replica" type="box" size="0.1 0.2 0.3"/>
    </replicate>
  </worldbody>
  <worldbody>
    <body name="second section"/>
  </worldbody>
</mujoco>
