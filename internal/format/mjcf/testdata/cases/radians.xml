<mujoco>
  <worldbody>
    <body name="mixed axes" euler="0.3 -1 2">
      <joint range="-1 2" ref="0.5"/>
      <geom type="box" size="1 2 3" axisangle="0 1 1 0.7"/>
    </body>
  </worldbody>
  <!-- These hold for what comes before them too. -->
  <compiler angle="radian"/>
  <compiler eulerseq="zXy"/>
</mujoco>
