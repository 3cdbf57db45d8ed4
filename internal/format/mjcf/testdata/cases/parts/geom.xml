<mujocoinclude>
  <geom type="mesh" mesh="beside this file"/>
</mujocoinclude>
