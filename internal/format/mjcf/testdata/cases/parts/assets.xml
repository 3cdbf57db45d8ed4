<mujocoinclude>
  <asset>
    <mesh name="beside this file" file="two.obj"/>
  </asset>
  <asset>
    <mesh file="../../parts/two.obj"/>
  </asset>
</mujocoinclude>
