<mujoco>
  <worldbody>
    <body name="w first" pos="1 2 3" quat="1 2 3 4"/>
    <body name="six digits" quat="0.707107 0.707107 0 0">
      <body name="far away" pos="0 400 0"/>
    </body>
    <body name="degrees" euler="10 20 30">
      <body name="axisangle" pos="1 0 0" axisangle="1 2 3 140">
        <body name="skew xyaxes" pos="0 1 0" xyaxes="1 1 0 0 3 1"/>
      </body>
    </body>
    <body name="zaxis" zaxis="1 -2 -3"/>
    <body name="zaxis down" zaxis="0 0 -1"/>
    <body name="zaxis nearly down" zaxis="1e-4 0 -1"/>
    <body name="zaxis all but down" zaxis="1e-9 0 -1"/>
    <body name="zaxis up" zaxis="0 0 2"/>
    <body name="half turn" xyaxes="-1 0 0 0 1 0"/>
  </worldbody>
</mujoco>
