<mujoco>
  <default>
    <default class="early">
      <geom size="9" group="1"/>
      <default class="nested">
        <geom pos="0 0 1"/>
      </default>
    </default>
    <geom type="box" size="1 2 3"/>
    <default class="turned">
      <geom euler="0 0 30"/>
    </default>
    <default class="hidden">
      <geom group="3"/>
    </default>
  </default>
  <default>
    <geom size="0.5 0.5"/>
    <default class="late"/>
  </default>
  <worldbody>
    <geom name="main"/>
    <geom name="prefix" class="early"/>
    <geom name="late" class="late" size="4"/>
    <geom name="class euler beats quat" class="turned" quat="1 1 0 0"/>
    <geom name="own zaxis beats class euler" class="turned" zaxis="1 0 1"/>
    <body childclass="nested">
      <geom name="childclass"/>
      <geom name="class replaces it" class="turned"/>
      <body>
        <geom name="inherited"/>
      </body>
      <frame childclass="hidden">
        <geom name="frame's"/>
        <body>
          <geom name="below the frame"/>
        </body>
      </frame>
    </body>
  </worldbody>
</mujoco>
